cases:
  - name: changes in place
    resources:
      disk: { type: AWS::EC2::Volume, properties: { Size: 1, AvailabilityZone: nova } }
    properties:
      ImageId: cirros
      InstanceType: m1.tiny
      KeyName: key
      Volumes: [{ Device: /dev/vdb, VolumeId: { get_resource: disk } }]
    updates:
      - { InstanceType: m1.small, Tags: [{ Key: a, Value: b }] }
      - { ImageId: fedora }
  - name: networks
    resources:
      port: { type: OS::Neutron::Port, properties: { network: private } }
    properties: { ImageId: cirros, InstanceType: m1.tiny, SubnetId: private-subnet, SecurityGroups: [default] }
    updates:
      - { SubnetId: null }
      - { SecurityGroups: null, NetworkInterfaces: [{ get_resource: port }] }
untested:
  compute GET /servers/{own:server}/os-volume_attachments: only for a new volume that outlives the server, which a case may not leave
  compute PUT /servers/{own:server}/os-volume_attachments/*: only for a new volume that outlives the server, which a case may not leave
  compute POST /servers/{own:server}/action revertResize: only after an update that was cut short
  compute POST /servers/{own:server}/action forceDelete: only where Nova keeps deleted servers
  network PUT /floatingips/{related:floatingip}: only when another resource needs its address
  network GET /auto-allocated-topology/*: only in a project with no network
