about: A VPC with a public and a private subnet, and an interface that changes its groups.
# Heat fails at a gateway's attachment beside a route table, so they take turns.
template:
  AWSTemplateFormatVersion: "2010-09-09"
  Resources:
    Vpc: {Type: AWS::EC2::VPC, Properties: {CidrBlock: 10.20.0.0/16}}
    Front: {Type: AWS::EC2::Subnet, Properties: {VpcId: &vpc {Ref: Vpc}, CidrBlock: 10.20.1.0/24, AvailabilityZone: nova}}
    Back: {Type: AWS::EC2::Subnet, Properties: {VpcId: *vpc, CidrBlock: 10.20.2.0/24}}
    Gateway: {Type: AWS::EC2::InternetGateway}
    Attached: {Type: AWS::EC2::VPCGatewayAttachment, Properties: {VpcId: *vpc, InternetGatewayId: {Ref: Gateway}}}
    Firewall: {Type: AWS::EC2::SecurityGroup, Properties: {GroupDescription: web, VpcId: *vpc}}
    Interface: {Type: AWS::EC2::NetworkInterface, Properties: {SubnetId: {Ref: Front}, PrivateIpAddress: 10.20.1.9}}
  Outputs:
    Address: {Value: {"Fn::GetAtt": [Interface, PrivateIpAddress]}}
    Zone: {Value: {"Fn::GetAtt": [Front, AvailabilityZone]}}
steps:
  - do: create
  - do: update
    remove: [Resources.Attached]
  - do: update
    set:
      Resources.Routes: {Type: AWS::EC2::RouteTable, Properties: {VpcId: *vpc}}
      Resources.Routed: {Type: AWS::EC2::SubnetRouteTableAssociation, Properties: {RouteTableId: {Ref: Routes}, SubnetId: {Ref: Front}}}
  - do: update
    set: {Resources.Interface.Properties.GroupSet: [Ref: Firewall], Resources.Routed.Properties.SubnetId: {Ref: Back}}
  - do: delete
