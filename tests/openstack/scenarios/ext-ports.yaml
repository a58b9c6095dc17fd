about: A trunk changes its sub-ports, a tap copies traffic, and a floating IP forwards a port.
template:
  heat_template_version: wallaby
  resources:
    one: &port {type: OS::Neutron::Port, properties: {network: private}}
    two: *port
    three: *port
    trunk:
      type: OS::Neutron::Trunk
      properties:
        port: {get_resource: one}
        sub_ports: [{port: {get_resource: two}, segmentation_type: vlan, segmentation_id: 2}]
    watcher: {type: OS::Neutron::TaaS::TapService, properties: {port: {get_resource: three}}}
    tap: {type: OS::Neutron::TaaS::TapFlow, properties: {tap_service: {get_resource: watcher}, port: {get_resource: one}}}
    address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    forward:
      type: OS::Neutron::FloatingIPPortForward
      properties:
        floating_ip: {get_resource: address}
        protocol: tcp
        external_port: 80
        internal_port: {get_resource: three}
        internal_ip_address: {get_attr: [three, fixed_ips, 0, ip_address]}
        internal_port_number: 8080
  outputs:
    parent: {value: {get_attr: [trunk, port_id]}}
steps:
  - do: create
  - do: update
    set:
      resources.trunk.properties.sub_ports: [{port: {get_resource: two}, segmentation_type: vlan, segmentation_id: 3}]
      resources.tap.properties.name: $(run)-web
  - do: check
  - do: delete
