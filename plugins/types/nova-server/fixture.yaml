cases:
  - name: changes in place
    properties: { image: cirros, flavor: m1.tiny, key_name: key, networks: [{ network: private }] }
    updates:
      - { name: two, metadata: { a: b }, tags: [a], admin_pass: sesame }
      - { flavor: m1.small }
      - { image: fedora }
  - name: networks and replacement
    resources:
      port: { type: OS::Neutron::Port, properties: { network: private } }
      address: { type: OS::Neutron::FloatingIP, properties: { floating_network: public } }
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{ subnet: private-subnet, floating_ip: { get_resource: address } }]
    updates:
      - { networks: [{ port: { get_resource: port } }] }
      - { key_name: key }
  - name: boots from a volume
    resources:
      disk: { type: OS::Cinder::Volume, properties: { size: 1, image: cirros } }
    properties:
      flavor: m1.tiny
      networks: [{ network: private }]
      block_device_mapping_v2: [{ volume_id: { get_resource: disk }, delete_on_termination: true }]
    updates:
      - { key_name: key }
    skip_restore: true
  - name: boots from a volume that Nova makes
    properties:
      flavor: m1.tiny
      networks: [{ allocate_network: none }]
      block_device_mapping_v2: [{ image: cirros, volume_size: 1, delete_on_termination: true }]
    updates:
      - block_device_mapping_v2:
          - { image: cirros, volume_size: 1, delete_on_termination: true, volume_type: __DEFAULT__ }
    skip_restore: true
  - name: polls a temporary URL
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{ network: private }]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
    updates:
      - { software_config_transport: ZAQAR_MESSAGE }
  - name: polls a named object, with further options
    resources:
      disk: { type: OS::Cinder::Volume, properties: { size: 1 } }
    properties:
      image: cirros
      flavor: m1.tiny
      metadata: { a: b }
      security_groups: [default]
      networks: [{ network: private, port_extra_properties: { value_specs: { tags: [a] } } }]
      block_device_mapping_v2: [{ volume_id: { get_resource: disk }, boot_index: -1 }]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
      deployment_swift_data: { container: plugin-test, object: guests/one }
    updates:
      - { networks: [{ network: private, port_extra_properties: { admin_state_up: false } }] }
      - { key_name: key }
untested:
  compute GET /servers/{own:server}/os-volume_attachments: only for a new volume that outlives the server, which a case may not leave
  compute POST /servers/{own:server}/os-volume_attachments: only in a rollback, or to put back drift
  compute POST /servers/{own:server}/action revertResize: only after an update that was cut short
  compute POST /servers/{own:server}/action forceDelete: only where Nova keeps deleted servers
  network GET /auto-allocated-topology/*: only in a project with no network
  network GET /qos/policies: the simulator has no QoS
  network GET /qos/policies/{ref}: the simulator has no QoS
  messaging GET /queues/{marked}: for the guest, through the host
  messaging /queues/{marked} header Client-ID: for the guest, through the host
  messaging /queues/{own:queue}/messages header Client-ID: for the guest, through the host
  messaging GET /queues/{own:queue}/messages: for the guest, through the host
  messaging DELETE /queues/{own:queue}/messages: for the guest, through the host
