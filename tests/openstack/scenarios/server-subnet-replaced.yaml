about: A new range replaces the subnet under a server and under a port.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.84.0.0/24}}
    port:
      type: OS::Neutron::Port
      properties: {network: {get_resource: net}, fixed_ips: [subnet: {get_resource: subnet}]}
    web:
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [subnet: {get_resource: subnet}]}
steps:
  - do: create
  - do: update
    set: {resources.subnet.properties.cidr: 10.85.0.0/24}
  - do: delete
