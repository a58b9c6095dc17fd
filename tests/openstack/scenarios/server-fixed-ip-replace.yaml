about: A replacement gets the fixed address of the old server. New security groups replace a server.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.83.0.0/24}}
    firewall: {type: OS::Neutron::SecurityGroup}
    web:
      type: OS::Nova::Server
      properties:
        flavor: m1.tiny
        image: cirros
        networks: [{network: {get_resource: net}, fixed_ip: 10.83.0.10}]
  outputs:
    address: {value: {get_attr: [web, first_address]}}
steps:
  - do: create
  - do: update
    set: {resources.web.properties.security_groups: [get_resource: firewall, default]}
  - do: update
    set:
      resources.web.properties.networks:
        - {network: {get_resource: net}, fixed_ip: 10.83.0.10}
        - {network: private}
  - do: delete
