about: One server boots from the stack's volume by the older mapping, and another adds a volume to its image.
template:
  heat_template_version: wallaby
  resources:
    root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
    data: {type: OS::Cinder::Volume, properties: {size: 1}}
    db:
      type: OS::Nova::Server
      properties:
        flavor: m1.tiny
        networks: [network: private]
        block_device_mapping: [{device_name: vda, volume_id: {get_resource: root}}]
    web:
      type: OS::Nova::Server
      properties:
        flavor: m1.tiny
        image: cirros
        networks: [network: private]
        block_device_mapping_v2: [{volume_id: {get_resource: data}, boot_index: 1}]
steps:
  - do: create
  - do: update
    set: {resources.web.properties.image: fedora}
  - do: update
    remove: [resources.db]
  - do: delete
