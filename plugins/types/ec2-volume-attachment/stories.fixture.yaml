starts:
  - role: attachment
    weight: 2
    properties: {InstanceId: {$ref: server}, VolumeId: {$ref: volume, sole: attachment}, Device: /dev/vdc}
inline:
  - {owner: InstanceId, type: AWS::EC2::Instance, property: Volumes, value: {VolumeId: $VolumeId, Device: $Device}}
by_hand:
  - name: detach
    send: {service: compute, method: DELETE, path: "/servers/{InstanceId}/os-volume_attachments/{VolumeId}"}
