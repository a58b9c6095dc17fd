starts:
  - role: attachment
    weight: 9
    properties: {instance_uuid: {$ref: server}, volume_id: {$ref: volume, sole: attachment}}
inline:
  - owner: instance_uuid
    type: OS::Nova::Server
    property: block_device_mapping_v2
    value: {volume_id: $volume_id, boot_index: -1}
by_hand:
  - name: detach
    send: {service: compute, method: DELETE, path: "/servers/{instance_uuid}/os-volume_attachments/{volume_id}"}
