starts:
  - role: server
    weight: 6
    properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}
    changes: &wired
      - {networks: [network: private]}
      - {networks: [subnet: private-subnet]}
      - {networks: [{network: private, fixed_ip: "10.0.0.{n}"}]}
      - {networks: [port: {$ref: port, sole: device}], security_groups: null}
      - networks: [network: private, {network: {$ref: subnet, via: [network]}, subnet: {$ref: subnet}}]
      - {networks: [{subnet: private-subnet, floating_ip: {$ref: address, sole: binding}}]}
      - {networks: [{network: private, port_extra_properties: {admin_state_up: false}}]}
      - {networks: [network: private], security_groups: [{$ref: firewall}]}
      - {networks: [network: private], security_groups: [default]}
      - {networks: [port: {$ref: port, sole: device}, port: {$ref: inner-port, sole: device}], security_groups: null}
      - {block_device_mapping_v2: [{volume_id: {$ref: volume, sole: attachment}, boot_index: -1}]}
      - {block_device_mapping_v2: null}
      - {image: fedora}
      - {image: fedora, image_update_policy: REPLACE}
      - {user_data: three, user_data_update_policy: REBUILD}
      - {image: cirros}
  - role: server
    weight: 4
    properties: {image: cirros, flavor: m1.tiny, networks: [port: {$ref: port, sole: device}]}
    changes: *wired
  - role: server
    properties:
      flavor: m1.tiny
      networks: [network: private]
      block_device_mapping_v2: [volume_id: {$ref: boot-volume, sole: attachment}]
  - role: client
    weight: 2
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      metadata: {peer: {$ref: server, attr: [first_address], type: OS::Nova::Server}}
    changes:
      - {user_data: {$ref: server, attr: [first_address], type: OS::Nova::Server}}
      - {user_data: {$ref: config}, user_data_format: RAW}
      - {user_data: {$ref: text, attr: [value]}}
  - role: guest
    weight: 2
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
      $metadata: {word: one}
    changes:
      - {$metadata: {word: two}}
      - {$metadata: {word: three}, flavor: m1.small}
      - {$metadata: {word: four}, name: four}
      - {$metadata: {word: {$ref: text, attr: [value]}}}
changes:
  - {name: one}
  - {name: two, tags: [a, b]}
  - {name: null, tags: null}
  - {metadata: {owner: alice}}
  - {metadata: {owner: bob, tier: gold}}
  - {flavor: m1.small}
  - {flavor: m1.tiny}
  - {user_data: one}
  - {user_data: two}
  - {key_name: key}
  - {key_name: {$ref: key-pair}}
  - {scheduler_hints: {group: {$ref: server-group}}}
forces: [image, user_data]
implied: {availability_zone: nova}
follows: {first_address: [networks]}
fresh: [instance_name]
wiped_by: rebuild
by_hand:
  - name: add a tag
    send: {service: compute, method: PUT, path: "/servers/{id}/tags/by-hand"}
  - name: stop
    is_outage: true
    send: {service: compute, method: POST, path: "/servers/{id}/action", body: {os-stop: null}}
    undo: {service: compute, method: POST, path: "/servers/{id}/action", body: {os-start: null}}
  - name: rename
    send: {service: compute, method: PUT, path: "/servers/{id}", body: {server: {name: other}}}
  - name: add metadata
    send: {service: compute, method: POST, path: "/servers/{id}/metadata", body: {metadata: {by: hand}}}
    undo: {service: compute, method: DELETE, path: "/servers/{id}/metadata/by"}
  - name: clear the security groups
    needs: security_groups
    send: {service: network, method: PUT, path: "/ports/{ports.device_id}", body: {port: {security_groups: []}}}
  - name: delete
    destroys: true
    send: {service: compute, method: DELETE, path: "/servers/{id}"}
