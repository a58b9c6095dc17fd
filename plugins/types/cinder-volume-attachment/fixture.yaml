cases:
  - name: moved to another server
    resources:
      data: {type: OS::Cinder::Volume, properties: {size: 1}}
      first: &server
        type: OS::Nova::Server
        properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}
      second: *server
    properties: {instance_uuid: {get_resource: first}, volume_id: {get_resource: data}}
    updates:
      - {instance_uuid: {get_resource: second}}
untested:
  compute GET /servers/{ref}: only after Nova has refused a detach
