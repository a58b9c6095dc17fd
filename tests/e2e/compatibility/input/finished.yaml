heat_template_version: 2021-04-16
parameters:
  size: {type: number, default: 1}
  password: {type: string, hidden: true}
resources:
  disk:
    type: Acme::Disk
    properties: {size: {get_param: size}, label: finished}
  secret:
    type: OS::Heat::RandomString
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Heat::Value
        properties:
          value: [member-%index%, {get_param: password}]
outputs:
  zone: {value: {get_attr: [disk, availability_zone]}}
  secret: {value: {get_attr: [secret, value]}}
  members: {value: {get_attr: [group, value]}}
