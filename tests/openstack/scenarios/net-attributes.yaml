about: The attributes of a network, subnet, port, router and floating IP, before and after an update.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net, properties: {name: $(run)-net, tags: [red], value_specs: {mtu: 1400}}}
    subnet:
      type: OS::Neutron::Subnet
      properties: {network: {get_resource: net}, cidr: 10.86.0.0/24, tags: [red]}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    link:
      type: OS::Neutron::RouterInterface
      properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
    port:
      type: OS::Neutron::Port
      properties:
        network: {get_resource: net}
        fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 10.86.0.7}]
    address:
      type: OS::Neutron::FloatingIP
      properties: {floating_network: public, port_id: {get_resource: port}}
  outputs:
    net: {value: [get_attr: [net, mtu], get_attr: [net, status], get_attr: [net, name]]}
    subnet: {value: [get_attr: [subnet, gateway_ip], get_attr: [subnet, allocation_pools], get_attr: [subnet, name]]}
    router: {value: [get_attr: [router, external_gateway_info, network_id], get_attr: [router, status]]}
    link: {value: {get_resource: link}}
    port:
      value:
        - get_attr: [port, fixed_ips]
        - get_attr: [port, subnets, 0, cidr]
        - get_attr: [port, security_groups]
        - get_attr: [port, device_owner]
        - get_attr: [port, show, description]
    mtu: {value: {get_attr: [port, network, mtu]}}
    address: {value: [get_attr: [address, router_id], get_attr: [address, fixed_ip_address]]}
steps:
  - do: create
  - do: update
    remove: [resources.net.properties.name, resources.subnet.properties.tags]
    set:
      resources.net.properties.value_specs: {mtu: 1300}
      resources.net.properties.tags: [blue, green]
      resources.net.properties.port_security_enabled: false
      resources.router.properties.tags: [blue]
    why: Heat still gives the port's view of its network from before the update.
    unlike_heat: {outputs.mtu: 1300}
  - do: delete
