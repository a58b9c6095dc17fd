cases:
  - resources:
      server:
        type: OS::Nova::Server
        properties:
          {image: cirros, flavor: m1.tiny, networks: [allocate_network: none], user_data_format: SOFTWARE_CONFIG}
      config: {type: OS::Heat::SoftwareConfig, properties: {config: echo hello}}
    properties:
      servers: {one: {get_resource: server}}
      config: {get_resource: config}
      signal_transport: NO_SIGNAL
    updates:
      - {servers: {one: {get_resource: server}, two: {get_resource: server}}}
