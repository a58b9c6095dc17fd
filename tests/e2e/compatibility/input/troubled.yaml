heat_template_version: 2021-04-16
parameters:
  script: {type: string, default: one}
  flavor: {type: string, default: m1.tiny}
  word: {type: string, default: one}
  broken: {type: boolean, default: false}
resources:
  port:
    type: OS::Neutron::Port
    properties: {network: private}
  server:
    type: OS::Nova::Server
    metadata: {word: {get_param: word}}
    properties:
      name: {get_param: OS::stack_name}
      image: cirros
      flavor: {get_param: flavor}
      user_data: {get_param: script}
      networks: [{port: {get_resource: port}}]
  last:
    type: OS::Heat::TestResource
    depends_on: server
    properties: {fail: {get_param: broken}}
outputs:
  server: {value: {get_resource: server}}
  port_holder: {value: {get_attr: [port, device_id]}}
  flavor: {value: {get_attr: [server, show, flavor]}}
