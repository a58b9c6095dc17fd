about: A volume has tags, and another is filled from a backup. An attachment that is removed lets its volume go.
template:
  AWSTemplateFormatVersion: "2010-09-09"
  Resources:
    Tagged:
      Type: AWS::EC2::Volume
      Properties: {AvailabilityZone: nova, Size: "1", Tags: [{Key: tier, Value: gold}]}
    Filled:
      Type: AWS::EC2::Volume
      Properties: {AvailabilityZone: nova, SnapshotId: $(id saved)}
    Web:
      Type: AWS::EC2::Instance
      Properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: $(id private-subnet), KeyName: key}
    Mount:
      Type: AWS::EC2::VolumeAttachment
      Properties: {InstanceId: {Ref: Web}, VolumeId: {Ref: Filled}, Device: /dev/vdc}
    Address:
      Type: AWS::EC2::EIP
      Properties: {InstanceId: {Ref: Web}}
  Outputs:
    Zone: {Value: {"Fn::GetAtt": [Web, AvailabilityZone]}}
    Public: {Value: {"Fn::GetAtt": [Web, PublicIp]}}
    Name: {Value: {"Fn::GetAtt": [Web, PrivateDnsName]}}
steps:
  - do: cloud
    call: POST volumev3 /volumes
    body: {volume: {name: $(run)-origin, size: 2, metadata: {role: origin}}}
    as: origin
  - do: cloud
    call: POST volumev3 /backups
    body: {backup: {volume_id: $(id origin)}}
    as: saved
  - do: create
  - do: check
  - do: update
    remove: [Resources.Mount, Resources.Address.Properties]
  - do: delete
