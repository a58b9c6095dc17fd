cases:
  - resources:
      server:
        type: OS::Nova::Server
        properties: { image: cirros, flavor: m1.tiny, networks: [{ network: private }] }
    properties: { InstanceId: { get_resource: server } }
    updates:
      - { InstanceId: null }
