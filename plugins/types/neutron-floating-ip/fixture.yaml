cases:
  - resources:
      port: { type: OS::Neutron::Port, properties: { network: private } }
    properties: { floating_network: public, floating_subnet: public-subnet, value_specs: { tags: [a] } }
    updates:
      - { port_id: { get_resource: port } }
      - { port_id: null }
