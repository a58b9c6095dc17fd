heat_template_version: 2021-04-16
description: Tries out Acme::Disk.

parameters:
  size: {type: number, default: 1}

resources:
  disk:
    type: Acme::Disk
    properties:
      size: {get_param: size}
      label: scratch

outputs:
  zone:
    value: {get_attr: [disk, availability_zone]}
