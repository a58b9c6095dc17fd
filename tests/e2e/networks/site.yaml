heat_template_version: wallaby
description: One of each network type. The parameter turns every update that they have.
parameters:
  second: {type: boolean, default: false}
conditions:
  second: {get_param: second}
resources:
  net:
    type: OS::Neutron::Net
    properties: {tags: [{if: [second, blue, green]}], value_specs: {mtu: {if: [second, 1300, 1400]}}}
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      cidr: 10.70.0.0/24
      dns_nameservers: [{if: [second, 10.70.0.3, 10.70.0.2]}]
  router:
    type: OS::Neutron::Router
    properties: {name: {if: [second, site-second, site-first]}}
  gateway:
    type: OS::Neutron::RouterGateway
    properties: {router_id: {get_resource: router}, network: public}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  group:
    type: OS::Neutron::SecurityGroup
    properties:
      description: Web
      rules:
        - {protocol: tcp, port_range_min: 80, port_range_max: {if: [second, 81, 80]}}
        - {direction: egress, protocol: 17, remote_mode: remote_group_id}
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: group}, protocol: icmp}
  firewall:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: Admin
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: {if: [second, 10.0.0.0/8, 0.0.0.0/0]}}
  front:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      security_groups: [{if: [second, {get_resource: firewall}, {get_resource: group}]}]
  back: &port {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  spare: *port
  admin: *port
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: front}}
  moving: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  binding:
    type: OS::Neutron::FloatingIPAssociation
    properties:
      floatingip_id: {get_resource: moving}
      port_id: {if: [second, {get_resource: spare}, {get_resource: back}]}
  elastic: {type: AWS::EC2::EIP}
  elastic_binding:
    type: AWS::EC2::EIPAssociation
    properties:
      AllocationId: {get_attr: [elastic, AllocationId]}
      NetworkInterfaceId: {get_resource: admin}
outputs:
  mtu: {value: {get_attr: [net, mtu]}}
  cidr: {value: {get_attr: [front, subnets, 0, cidr]}}
  moved_to: {value: {get_attr: [moving, port_id]}}
  shown:
    value:
      - get_attr: [net, show]
      - get_attr: [group, show]
      - get_attr: [rule, show]
      - get_attr: [front, network]
      - get_attr: [front, subnets]
      - get_attr: [address, show]
