heat_template_version: 2021-04-16
description: The types of Neutron's plugins, a web image and a subscription. Create it as admin.

parameters:
  revision: {type: number, default: 1, description: Change it to update what can be updated.}

resources:
  network:
    type: OS::Neutron::Net
    properties: {qos_policy: {get_resource: policy}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.19.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  first: &port
    type: OS::Neutron::Port
    properties: {network: {get_resource: network}, fixed_ips: [{subnet: {get_resource: subnet}}]}
  second: *port
  child: *port
  server:
    type: OS::Nova::Server
    depends_on: trunk
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{port: {get_resource: first}}, {port: {get_resource: second}}]
  label_text:
    type: OS::Heat::Value
    properties:
      value: {str_replace: {template: smoke-N, params: {N: {get_param: revision}}}}

  policy:
    type: OS::Neutron::QoSPolicy
    properties: {description: &text {get_attr: [label_text, value]}}
  limit:
    type: OS::Neutron::QoSBandwidthLimitRule
    properties: {policy: {get_resource: policy}, max_kbps: {get_param: revision}}
  mark:
    type: OS::Neutron::QoSDscpMarkingRule
    properties: {policy: {get_resource: policy}, dscp_mark: 16}
  guarantees:
    type: OS::Neutron::QoSPolicy
  bandwidth:
    type: OS::Neutron::QoSMinimumBandwidthRule
    properties: {policy: {get_resource: guarantees}, min_kbps: {get_param: revision}}
  packets:
    type: OS::Neutron::QoSMinimumPacketRateRule
    properties: {policy: {get_resource: guarantees}, min_kpps: {get_param: revision}}

  flat:
    type: OS::Neutron::ProviderNet
    properties: {network_type: flat, physical_network: smoke, shared: false}
  vlan:
    type: OS::Neutron::ProviderNet
    properties: {network_type: vlan, physical_network: physnet1, shared: false, name: *text}
  segment:
    type: OS::Neutron::Segment
    properties:
      network: {get_resource: vlan}
      network_type: vlan
      physical_network: physnet2
      segmentation_id: 19
      description: *text
  trunk:
    type: OS::Neutron::Trunk
    properties:
      port: {get_resource: first}
      description: *text
      sub_ports:
        - port: {get_resource: child}
          segmentation_type: vlan
          segmentation_id: {get_param: revision}

  address:
    type: OS::Neutron::FloatingIP
    depends_on: interface
    properties: {floating_network: public}
  forward:
    type: OS::Neutron::FloatingIPPortForward
    properties:
      floating_ip: {get_resource: address}
      external_port: {get_param: revision}
      internal_port: {get_resource: second}
      internal_ip_address: {get_attr: [second, fixed_ips, 0, ip_address]}
      internal_port_number: 80
      protocol: tcp
  meter:
    type: OS::Neutron::MeteringLabel
  metered:
    type: OS::Neutron::MeteringRule
    properties: {metering_label_id: {get_resource: meter}, remote_ip_prefix: 192.0.2.0/24}

  vpn:
    type: OS::Neutron::VPNService
    depends_on: interface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  ike:
    type: OS::Neutron::IKEPolicy
    properties: {auth_algorithm: sha256}
  ipsec:
    type: OS::Neutron::IPsecPolicy
    properties: {auth_algorithm: sha256}
  tunnel:
    type: OS::Neutron::IPsecSiteConnection
    properties:
      vpnservice_id: {get_resource: vpn}
      ikepolicy_id: {get_resource: ike}
      ipsecpolicy_id: {get_resource: ipsec}
      peer_address: 192.0.2.1
      peer_id: 192.0.2.1
      peer_cidrs: [198.51.100.0/24]
      psk: smoke
      description: *text

  tap:
    type: OS::Neutron::TaaS::TapService
    properties: {port: {get_resource: first}, description: *text}
  flow:
    type: OS::Neutron::TaaS::TapFlow
    properties: {port: {get_resource: second}, tap_service: {get_resource: tap}, description: *text}

  gateway:
    type: OS::Neutron::L2Gateway
    properties:
      name: smoke
      devices: [{device_name: switch, interfaces: [{name: eth0}]}]
  bridge:
    type: OS::Neutron::L2GatewayConnection
    properties:
      l2_gateway_id: {get_resource: gateway}
      network_id: {get_resource: network}
      segmentation_id: "19"

  pair:
    type: OS::Neutron::PortPair
    depends_on: server
    properties: {ingress: {get_resource: first}, egress: {get_resource: second}, description: *text}
  pairs:
    type: OS::Neutron::PortPairGroup
    properties: {port_pairs: [{get_resource: pair}], description: *text}
  classifier:
    type: OS::Neutron::FlowClassifier
    properties: {logical_source_port: {get_resource: child}, protocol: tcp, description: *text}
  chain:
    type: OS::Neutron::PortChain
    properties:
      port_pair_groups: [{get_resource: pairs}]
      flow_classifiers: [{get_resource: classifier}]
      description: *text

  image:
    type: OS::Glance::WebImage
    properties:
      location: http://127.0.0.1:19293/image.raw
      disk_format: raw
      container_format: bare
      os_version: *text
  queue:
    type: OS::Zaqar::Queue
  subscription:
    type: OS::Zaqar::Subscription
    properties: {queue_name: {get_resource: queue}, subscriber: "http://127.0.0.1:19293/"}
