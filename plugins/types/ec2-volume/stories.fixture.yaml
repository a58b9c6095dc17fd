starts:
  - {role: volume, properties: {AvailabilityZone: nova, Size: 1}}
by_hand:
  - name: delete
    destroys: true
    send: {service: block-storage, method: DELETE, path: "/volumes/{id}"}
