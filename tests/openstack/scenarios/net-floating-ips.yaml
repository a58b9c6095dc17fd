about: A floating IP moves between ports by its own property, and another by an association.
template:
  heat_template_version: wallaby
  resources:
    one: &port {type: OS::Neutron::Port, properties: {network: private}}
    two: *port
    three: *port
    direct:
      type: OS::Neutron::FloatingIP
      properties: {floating_network: public, port_id: {get_resource: one}}
    spare: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    binding:
      type: OS::Neutron::FloatingIPAssociation
      properties: {floatingip_id: {get_resource: spare}, port_id: {get_resource: two}}
  outputs:
    address: {value: {get_attr: [direct, floating_ip_address]}}
    port: {value: {get_attr: [direct, port_id]}}
steps:
  - do: create
  - do: update
    set: {resources.direct.properties.port_id: {get_resource: three}}
  - do: update
    remove: [resources.direct.properties.port_id]
    set: {resources.binding.properties.port_id: {get_resource: one}}
  - do: update
    set: {resources.binding.properties.floatingip_id: {get_resource: direct}}
  - do: update
    remove: [resources.binding, outputs.port]
  - do: delete
