about: An attachment moves to another server and takes another volume in place. A read-only flag detaches for a moment.
template:
  heat_template_version: wallaby
  resources:
    one: &server
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}
    two: *server
    data: {type: OS::Cinder::Volume, properties: {size: 1}}
    spare: {type: OS::Cinder::Volume, properties: {size: 1}}
    mount:
      type: OS::Cinder::VolumeAttachment
      properties: {instance_uuid: {get_resource: one}, volume_id: {get_resource: data}, mountpoint: /dev/vdb}
  outputs:
    mount: {value: {get_resource: mount}}
    status: {value: [get_attr: [data, status], get_attr: [spare, status]]}
    holder: {value: {get_attr: [data, attachments_list, 0, server_id]}}
steps:
  - do: create
  - do: update
    set: {resources.mount.properties.instance_uuid: {get_resource: two}}
  - do: update
    set: {resources.mount.properties.volume_id: {get_resource: spare}}
  - do: update
    set: {resources.spare.properties.read_only: true}
  - do: update
    remove: [resources.mount, outputs.mount]
  - do: delete
