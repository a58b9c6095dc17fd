about: A server's attributes follow its name, tags and networks.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net, properties: {name: $(run)-back}}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.82.0.0/24}}
    port: {type: OS::Neutron::Port, properties: {network: private}}
    address:
      type: OS::Neutron::FloatingIP
      properties: {floating_network: public, port_id: {get_resource: port}}
    web:
      type: OS::Nova::Server
      depends_on: address
      properties:
        name: $(run)-web
        flavor: m1.tiny
        image: cirros
        config_drive: true
        availability_zone: nova
        networks: [port: {get_resource: port}]
  outputs:
    name: {value: {get_attr: [web, name]}}
    first: {value: {get_attr: [web, first_address]}}
    networks: {value: {get_attr: [web, networks]}}
    address: {value: {get_attr: [web, addresses, private, 0, addr]}}
    kind: {value: {get_attr: [web, addresses, private, 0, "OS-EXT-IPS:type"]}}
    port: {value: {get_attr: [web, addresses, private, 1, port]}}
    cidr: {value: {get_attr: [web, addresses, private, 1, subnets, 0, cidr]}}
    tags: {value: {get_attr: [web, tags]}}
    others: {value: [get_attr: [web, accessIPv4], get_attr: [web, instance_name], get_attr: [web, show, status]]}
steps:
  - do: create
  - do: update
    set:
      resources.web.properties.tags: [blue]
      resources.web.properties.networks: [port: {get_resource: port}, subnet: {get_resource: subnet}]
  - do: delete
