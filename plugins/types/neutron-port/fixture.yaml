cases:
  - resources:
      group: { type: OS::Neutron::SecurityGroup }
    properties:
      network: private
      fixed_ips: [{ subnet: private-subnet }]
      security_groups: [{ get_resource: group }]
      tags: [a]
    updates:
      - { name: two, security_groups: null, tags: [b] }
      - { mac_address: "fa:16:3e:00:00:07", fixed_ips: [{ subnet: private-subnet, ip_address: 10.0.0.77 }] }
untested:
  network GET /qos/policies: the simulator has no QoS
  network GET /qos/policies/{ref}: the simulator has no QoS
  network PUT /floatingips/{related:floatingip}: only to take floating IPs along, and none can be bound before the port
