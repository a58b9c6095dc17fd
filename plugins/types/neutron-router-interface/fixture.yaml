cases:
  - resources:
      router: { type: OS::Neutron::Router }
      net: { type: OS::Neutron::Net }
      subnet:
        type: OS::Neutron::Subnet
        properties: { network: { get_resource: net }, cidr: 10.7.0.0/24 }
    properties: { router: { get_resource: router }, subnet: { get_resource: subnet } }
untested:
  network GET /ports/{ref}: removing the interface deletes its port, so the case could not be repeated
  network GET /floatingips: only to move floating IPs out of the way, and none can be bound before the interface
