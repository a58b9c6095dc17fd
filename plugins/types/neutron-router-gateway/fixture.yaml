cases:
  - resources:
      router: { type: OS::Neutron::Router }
    properties: { router_id: { get_resource: router }, network: public }
untested:
  network GET /floatingips: only to move floating IPs out of the way, and none can be bound before the gateway
