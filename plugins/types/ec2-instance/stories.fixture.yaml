starts:
  - role: server
    weight: 2
    properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: private-subnet}
changes:
  - {InstanceType: m1.small}
  - {ImageId: fedora}
  - {UserData: one}
  - {KeyName: key}
  - {Tags: [{Key: tier, Value: gold}, {Key: team, Value: web}]}
  - {Tags: null}
  - {SubnetId: null, NetworkInterfaces: [{$ref: port, sole: device}]}
  - {SubnetId: private-subnet, NetworkInterfaces: null}
  - {Volumes: [{Device: /dev/vdb, VolumeId: {$ref: volume, sole: attachment}}]}
implied: {AvailabilityZone: nova}
by_hand:
  - name: stop
    is_outage: true
    send: {service: compute, method: POST, path: "/servers/{id}/action", body: {os-stop: null}}
    undo: {service: compute, method: POST, path: "/servers/{id}/action", body: {os-start: null}}
  - name: add metadata
    send: {service: compute, method: POST, path: "/servers/{id}/metadata", body: {metadata: {by: hand}}}
  - name: delete
    destroys: true
    send: {service: compute, method: DELETE, path: "/servers/{id}"}
