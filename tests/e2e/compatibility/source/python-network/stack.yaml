heat_template_version: 2021-04-16
description: One scratch network.

resources:
  scratch:
    type: Example::Python::ScratchNetwork
    properties: {hours: 2}

outputs:
  name:
    value: {get_attr: [scratch, name]}
  expires:
    value: {get_attr: [scratch, expires]}
