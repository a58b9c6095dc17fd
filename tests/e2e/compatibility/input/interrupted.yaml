heat_template_version: 2021-04-16
resources:
  done:
    type: OS::Heat::Value
    properties: {value: interrupted}
  in_doubt:
    type: Acme::Disk
    properties: {size: 1, label: {get_attr: [done, value]}}
  not_begun:
    type: OS::Heat::Value
    properties: {value: {get_resource: in_doubt}}
outputs:
  volume: {value: {get_attr: [not_begun, value]}}
