cases:
  - resources:
      port: { type: OS::Neutron::Port, properties: { network: private } }
    properties: { floating_network: public }
    updates:
      - { port_id: { get_resource: port } }
      - { port_id: null }
