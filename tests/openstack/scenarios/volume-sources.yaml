about: Volumes are filled from an image, another volume, a snapshot and a backup. A new image replaces one.
template:
  heat_template_version: wallaby
  resources:
    root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
    copy: {type: OS::Cinder::Volume, properties: {source_volid: $(id origin)}}
    thawed: {type: OS::Cinder::Volume, properties: {snapshot_id: $(id frozen), size: 2}}
    restored: {type: OS::Cinder::Volume, properties: {backup_id: $(id saved), name: $(run)-restored}}
  outputs:
    bootable: {value: {get_attr: [root, bootable]}}
    sizes: {value: [get_attr: [copy, size], get_attr: [thawed, size], get_attr: [restored, size]]}
    sources: {value: [get_attr: [copy, source_volid], get_attr: [copy, snapshot_id]]}
steps:
  - do: cloud
    call: POST volumev3 /volumes
    body: {volume: {name: $(run)-origin, size: 1, metadata: {role: origin}}}
    as: origin
  - do: cloud
    call: POST volumev3 /snapshots
    body: {snapshot: {volume_id: $(id origin)}}
    as: frozen
  - do: cloud
    call: POST volumev3 /backups
    body: {backup: {volume_id: $(id origin)}}
    as: saved
  - do: create
  - do: update
    set: {resources.root.properties.image: fedora}
  - do: delete
