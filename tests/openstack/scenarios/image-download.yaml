about: Glance downloads an image, which is shared, relabelled and deactivated.
template:
  heat_template_version: wallaby
  resources:
    image:
      type: OS::Glance::WebImage
      properties:
        name: $(run)-tiny
        location: http://127.0.0.1:19293/image.raw
        disk_format: raw
        container_format: bare
        visibility: shared
        members: [aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa1]
        tags: [small]
        extra_properties: {hw_disk_bus: scsi}
steps:
  - do: create
    why: Heat sets the further properties during the download, and they are lost.
    unlike_heat: {cloud.image#1.hw_disk_bus: scsi}
  - do: update
    set:
      resources.image.properties.active: false
      resources.image.properties.os_distro: tiny
      resources.image.properties.tags: [old]
      resources.image.properties.extra_properties: {}
  - do: update
    set: {resources.image.properties.min_ram: 64}
  - do: delete
