about: The property names of early templates work, and a change to today's names replaces nothing.
template:
  heat_template_version: 2013-05-23
  resources:
    net: {type: OS::Neutron::Net}
    subnet:
      type: OS::Neutron::Subnet
      properties: {network_id: {get_resource: net}, cidr: 10.62.0.0/24}
    router: {type: OS::Neutron::Router}
    gateway:
      type: OS::Neutron::RouterGateway
      properties: {router_id: {get_resource: router}, network_id: $(id public)}
    interface:
      type: OS::Neutron::RouterInterface
      properties: {router_id: {get_resource: router}, subnet_id: {get_resource: subnet}}
    port:
      type: OS::Neutron::Port
      properties: {network_id: {get_resource: net}, fixed_ips: [subnet_id: {get_resource: subnet}]}
    address:
      type: OS::Neutron::FloatingIP
      properties: {floating_network_id: $(id public), port_id: {get_resource: port}}
  outputs:
    gateway: {value: {get_resource: gateway}}
    router: {value: {get_attr: [address, router_id]}}
steps:
  - do: create
  - do: update
    set: {resources.subnet.properties: {network: {get_resource: net}, cidr: 10.62.0.0/24, tags: [new]}}
  - do: delete
