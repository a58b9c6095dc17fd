about: Subnets with no gateway, with IPv6, and routed through a port. A router loses its way out.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net, properties: {port_security_enabled: false}}
    isolated:
      type: OS::Neutron::Subnet
      properties: {network: {get_resource: net}, cidr: 10.63.0.0/24, gateway_ip: null, enable_dhcp: false}
    six:
      type: OS::Neutron::Subnet
      properties:
        network: {get_resource: net}
        cidr: fd00:63::/64
        ip_version: 6
        ipv6_ra_mode: dhcpv6-stateful
        ipv6_address_mode: dhcpv6-stateful
    routed:
      type: OS::Neutron::Subnet
      properties:
        network: {get_resource: net}
        cidr: 10.63.1.0/24
        gateway_ip: 10.63.1.254
        allocation_pools: [{start: 10.63.1.10, end: 10.63.1.20}]
        dns_nameservers: [10.63.1.2]
        host_routes: [{destination: 10.99.0.0/16, nexthop: 10.63.1.9}]
    leg:
      type: OS::Neutron::Port
      properties:
        network: {get_resource: net}
        fixed_ips: [{subnet: {get_resource: routed}, ip_address: 10.63.1.15}]
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    interface:
      type: OS::Neutron::RouterInterface
      properties: {router: {get_resource: router}, port: {get_resource: leg}}
  outputs:
    interface: {value: {get_resource: interface}}
    gateway: {value: {get_attr: [isolated, gateway_ip]}}
steps:
  - do: create
  - do: update
    remove:
      - resources.routed.properties.gateway_ip
      - resources.routed.properties.dns_nameservers
      - resources.routed.properties.host_routes
    set:
      resources.router.properties: {admin_state_up: false, tags: [idle]}
      resources.isolated.properties.enable_dhcp: true
    unlike_heat: {cloud.routed#1.gateway_ip: 10.63.1.1}
  - do: delete
