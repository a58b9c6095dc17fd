heat_template_version: wallaby
resources:
  disks:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      resource_def: {type: OS::Cinder::Volume, properties: {sise: 1}}
