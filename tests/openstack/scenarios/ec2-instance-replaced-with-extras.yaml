about: A new security group replaces an instance, which takes over the elastic IP.
template:
  AWSTemplateFormatVersion: "2010-09-09"
  Resources:
    Firewall:
      Type: AWS::EC2::SecurityGroup
      Properties:
        GroupDescription: Web
        SecurityGroupIngress: [{IpProtocol: tcp, FromPort: "80", ToPort: "80", CidrIp: 0.0.0.0/0}]
    Web:
      Type: AWS::EC2::Instance
      Properties:
        ImageId: cirros
        InstanceType: m1.tiny
        SubnetId: $(id private-subnet)
        SecurityGroups: [Ref: Firewall]
    Address: {Type: AWS::EC2::EIP}
    Binding:
      Type: AWS::EC2::EIPAssociation
      Properties: {InstanceId: {Ref: Web}, EIP: {Ref: Address}}
  Outputs:
    Private: {Value: {"Fn::GetAtt": [Web, PrivateIp]}}
steps:
  - do: create
  - do: update
    set: {Resources.Firewall.Properties.GroupDescription: Public web}
  - do: delete
