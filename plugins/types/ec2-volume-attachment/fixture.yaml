cases:
  - name: moved to another server
    resources:
      data: {type: OS::Cinder::Volume, properties: {size: 1}}
      first: &server
        type: OS::Nova::Server
        properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}
      second: *server
    properties: {InstanceId: {get_resource: first}, VolumeId: {get_resource: data}, Device: /dev/vdc}
    updates:
      - {InstanceId: {get_resource: second}}
untested:
  compute GET /servers/{ref}: only after Nova has refused a detach
