heat_template_version: wallaby
parameters:
  word: {type: string, default: one}
resources:
  disk:
    type: OS::Cinder::Volume
    properties: {size: 1, name: {get_param: word}}
outputs:
  said: {value: {get_attr: [disk, display_name]}}
