about: A tunnel is made, is taken down, and is given another range.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.73.0.0/24}}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    uplink:
      type: OS::Neutron::RouterInterface
      properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
    service:
      type: OS::Neutron::VPNService
      depends_on: uplink
      properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
    ike: {type: OS::Neutron::IKEPolicy, properties: {auth_algorithm: sha256, ike_version: v2, lifetime: {value: 7200}}}
    ipsec: {type: OS::Neutron::IPsecPolicy, properties: {auth_algorithm: sha256}}
    tunnel:
      type: OS::Neutron::IPsecSiteConnection
      properties:
        vpnservice_id: {get_resource: service}
        ikepolicy_id: {get_resource: ike}
        ipsecpolicy_id: {get_resource: ipsec}
        peer_address: 192.0.2.1
        peer_id: 192.0.2.1
        peer_cidrs: [10.8.0.0/24]
        psk: sesame
  outputs:
    mode: {value: {get_attr: [tunnel, auth_mode]}}
    lifetime: {value: {get_attr: [ipsec, lifetime]}}
    router: {value: {get_attr: [service, router_id]}}
steps:
  - do: create
  - do: update
    set:
      resources.tunnel.properties.admin_state_up: false
  - do: update
    set:
      resources.tunnel.properties.peer_cidrs: [10.9.0.0/24]
  - do: check
  - do: delete
