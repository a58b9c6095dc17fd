cases:
  - resources:
      address: { type: OS::Neutron::FloatingIP, properties: { floating_network: public } }
      one: { type: OS::Neutron::Port, properties: { network: private } }
      two: { type: OS::Neutron::Port, properties: { network: private } }
    properties: { floatingip_id: { get_resource: address }, port_id: { get_resource: one } }
    updates:
      - { port_id: { get_resource: two } }
