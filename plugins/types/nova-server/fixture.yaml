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
      block_device_mapping_v2: [{ volume_id: { get_resource: disk } }]
  - name: polls a temporary URL
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{ network: private }]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
    updates:
      - { software_config_transport: ZAQAR_MESSAGE }
