about: A server's own port takes extra properties and a floating IP, and the properties change in place.
template:
  heat_template_version: wallaby
  resources:
    address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    web:
      type: OS::Nova::Server
      properties:
        flavor: m1.tiny
        image: cirros
        networks:
          - subnet: private-subnet
            floating_ip: {get_resource: address}
            port_extra_properties: {allowed_address_pairs: [ip_address: 10.0.0.240]}
  outputs:
    networks: {value: {get_attr: [web, networks, private]}}
    first: {value: {get_attr: [web, addresses, private, 0, addr]}}
    second: {value: {get_attr: [web, addresses, private, 1, addr]}}
steps:
  - do: create
  - do: update
    set:
      resources.web.properties.networks.0.port_extra_properties.allowed_address_pairs: [ip_address: 10.0.0.241]
  - do: update
    remove: [resources.web.properties.networks.0.floating_ip]
    why: Heat makes a new port, and so the server loses its fixed address.
    unlike_heat:
      cloud:
        "address#1": {kind: floatingip, floating_network_id: <public>, port_id: null}
        "web#1":
          kind: server
          status: ACTIVE
          key_name: null
          flavor: m1.tiny
          image: <cirros>
          config_drive: false
          metadata: {}
          networks_in_order: [private]
          ports: [<web#1 port 1>]
          volumes: []
        "web#1 port 1":
          kind: port
          network_id: <private>
          admin_state_up: true
          port_security_enabled: true
          device_id: <web#1>
          fixed_ips: [<private-subnet> any]
          security_groups: [<default>]
          address_pairs: [10.0.0.241]
      outputs.first: <address of web#1 port 1>
      outputs.networks: [<address of web#1 port 1>]
  - do: delete
