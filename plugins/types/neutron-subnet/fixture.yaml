cases:
  - resources:
      net: { type: OS::Neutron::Net }
    properties: { network: { get_resource: net }, cidr: 10.7.0.0/24, tags: [a] }
    updates:
      - { name: two, dns_nameservers: [10.7.0.53], tags: [b] }
      - { cidr: 10.8.0.0/24 }
untested:
  network /subnets power other_projects: only for an administrator
  network GET /subnetpools: the simulator has no subnet pools
  network GET /subnetpools/{ref}: the simulator has no subnet pools
  network GET /segments: the simulator has no routed networks
  network GET /segments/{ref}: the simulator has no routed networks
  network GET /ports: only to name the ports that block a delete
