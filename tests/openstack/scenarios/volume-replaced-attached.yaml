about: An attached volume is replaced, and the attachment follows it. The Snapshot policy backs up the old one.
retains: true
template:
  heat_template_version: wallaby
  resources:
    db:
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}
    data: {type: OS::Cinder::Volume, deletion_policy: Snapshot, properties: {size: 1, image: cirros}}
    mount:
      type: OS::Cinder::VolumeAttachment
      properties: {instance_uuid: {get_resource: db}, volume_id: {get_resource: data}}
steps:
  - do: create
  - do: update
    set: {resources.data.properties.image: fedora}
  - do: delete
