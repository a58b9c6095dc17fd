about: A router gets its way out from a resource of its own, and an interface moves to a second subnet.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net}
    one: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.87.0.0/24}}
    two: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.87.1.0/24}}
    router: {type: OS::Neutron::Router}
    gateway: {type: OS::Neutron::RouterGateway, properties: {router_id: {get_resource: router}, network: public}}
    link:
      type: OS::Neutron::RouterInterface
      properties: {router: {get_resource: router}, subnet: {get_resource: one}}
  outputs:
    gateway: {value: {get_resource: gateway}}
steps:
  - do: create
  - do: update
    set:
      resources.link.properties.subnet: {get_resource: two}
      resources.gateway.properties.network: $(id public)
  - do: update
    remove: [resources.gateway, outputs.gateway]
  - do: delete
