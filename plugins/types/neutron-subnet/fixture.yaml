cases:
  - resources:
      net: { type: OS::Neutron::Net }
    properties: { network: { get_resource: net }, cidr: 10.7.0.0/24, tags: [a] }
    updates:
      - { name: two, dns_nameservers: [10.7.0.53], tags: [b] }
      - { gateway_ip: 10.7.0.254 }
      - { cidr: 10.8.0.0/24, gateway_ip: auto }
untested:
  network /subnets power other_projects: only for an administrator
  network GET /subnetpools: the simulator has no subnet pools
  network GET /subnetpools/{ref}: the simulator has no subnet pools
  network GET /segments: the simulator has no routed networks
  network GET /segments/{ref}: the simulator has no routed networks
  network GET /floatingips: only to move floating IPs out of the way, and none can be bound before the subnet
