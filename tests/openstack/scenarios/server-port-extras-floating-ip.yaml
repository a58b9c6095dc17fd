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
  - do: delete
