about: A floating IP is bound to a server's port after it boots, by way of the server's addresses.
template:
  heat_template_version: wallaby
  resources:
    web:
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}
    address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    binding:
      type: OS::Neutron::FloatingIPAssociation
      properties:
        floatingip_id: {get_resource: address}
        port_id: {get_attr: [web, addresses, private, 0, port]}
  outputs:
    networks: {value: {get_attr: [web, networks, private]}}
    fixed: {value: {get_attr: [address, fixed_ip_address]}}
    port: {value: {get_attr: [address, port_id]}}
steps:
  - do: create
  - do: update
  - do: update
    set: {resources.web.properties.key_name: key}
  - do: delete
