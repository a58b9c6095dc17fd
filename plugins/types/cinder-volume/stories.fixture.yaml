starts:
  # Only this start changes `read_only`: that takes a detach, which Nova refuses for a root volume.
  - {role: volume, weight: 5, properties: {size: 1}, changes: [image: cirros, read_only: true, read_only: null]}
  - {role: boot-volume, properties: {size: 1, image: cirros}, changes: [image: fedora]}
changes:
  - {size: 2}
  - {name: one}
  - {name: two, description: logs}
  - {name: null, description: null}
  - {metadata: {tier: gold}}
  - {metadata: null}
grows: [size]
implied: {availability_zone: nova, volume_type: __DEFAULT__}
by_hand:
  - name: rename
    send: {service: block-storage, method: PUT, path: "/volumes/{id}", body: {volume: {name: other}}}
  - name: add metadata
    send: {service: block-storage, method: POST, path: "/volumes/{id}/metadata", body: {metadata: {by: hand}}}
    undo: {service: block-storage, method: DELETE, path: "/volumes/{id}/metadata/by"}
  - name: delete
    destroys: true
    send: {service: block-storage, method: DELETE, path: "/volumes/{id}"}
