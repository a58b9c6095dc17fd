heat_template_version: 2021-04-16

description: A server whose port, and so whose address, outlives its replacement.

parameters:
  image: {type: string}
  flavor: {type: string}
  network: {type: string}
  subnet: {type: string}
  rules: {type: string, description: The port's security group.}
  script: {type: string, hidden: true, description: What the server runs at its first boot.}
  volumes: {type: json, default: [], description: Entries of block_device_mapping_v2.}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      fixed_ips: [subnet: {get_param: subnet}]
      security_groups: [get_param: rules]
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [port: {get_resource: port}]
      block_device_mapping_v2: {get_param: volumes}
      user_data_format: RAW
      user_data: {get_param: script}

outputs:
  port:
    value: {get_resource: port}
  address:
    value: {get_attr: [port, fixed_ips, 0, ip_address]}
