cases:
  - resources:
      group: { type: OS::Neutron::SecurityGroup }
    properties:
      security_group: { get_resource: group }
      protocol: tcp
      port_range_min: 22
      port_range_max: 22
    updates:
      - { remote_group: { get_resource: group } }
      - { description: administrators }
