about: A server that boots from a volume is resized, the volume grows, and a new image replaces both.
template:
  heat_template_version: wallaby
  resources:
    root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
    web:
      type: OS::Nova::Server
      properties:
        flavor: m1.tiny
        networks: [network: private]
        block_device_mapping_v2: [{volume_id: {get_resource: root}, device_name: vda}]
steps:
  - do: create
  - do: update
    set: {resources.web.properties.flavor: m1.small}
  - do: update
    set: {resources.root.properties.size: 2}
  - do: update
    set: {resources.root.properties.image: fedora}
  - do: delete
