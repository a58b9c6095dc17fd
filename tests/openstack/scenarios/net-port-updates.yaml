about: A port's addresses, groups and pairs change in place, and a new MAC address replaces it at the same address.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net, properties: {value_specs: {mtu: 1400}}}
    subnet:
      type: OS::Neutron::Subnet
      properties: {network: {get_resource: net}, cidr: 10.61.0.0/24}
    group: {type: OS::Neutron::SecurityGroup, properties: {name: $(run)-group, description: Ports}}
    port:
      type: OS::Neutron::Port
      properties:
        name: $(run)-port
        network: {get_resource: net}
        fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 10.61.0.10}]
        security_groups: [{get_resource: group}]
        allowed_address_pairs: [{ip_address: 10.61.1.0/24}]
        tags: [front]
    bare:
      type: OS::Neutron::Port
      properties: {network: {get_resource: net}, no_fixed_ips: true, security_groups: []}
  outputs:
    address: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
    up: {value: {get_attr: [port, admin_state_up]}}
    mtu: {value: {get_attr: [net, mtu]}}
    version: {value: {get_attr: [subnet, ip_version]}}
    groups: {value: {get_attr: [port, security_groups]}}
    descriptions:
      value: [{get_attr: [group, show, description]}, {get_attr: [port, show, description]}]
steps:
  - do: create
  - do: update
    remove:
      - resources.port.properties.security_groups
      - resources.port.properties.allowed_address_pairs
      - resources.port.properties.tags
    set:
      resources.port.properties.fixed_ips: [{ip_address: 10.61.0.11}]
      resources.port.properties.admin_state_up: false
      resources.bare.properties:
        {network: {get_resource: net}, fixed_ips: [subnet: {get_resource: subnet}],
         security_groups: [], port_security_enabled: false}
      resources.net.properties.value_specs: {mtu: 1300}
  - do: update
    set: {resources.port.properties.mac_address: "fa:16:3e:00:61:01"}
  - do: delete
