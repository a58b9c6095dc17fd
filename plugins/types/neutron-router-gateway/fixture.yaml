cases:
  - resources:
      router: { type: OS::Neutron::Router }
    properties: { router_id: { get_resource: router }, network: public }
