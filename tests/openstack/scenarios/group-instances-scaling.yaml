about: CloudFormation's scaling group follows its policy, its bounds and its desired size.
# Heat gives a group's instance no network, which Nova refuses, so a template stands in for it.
environment:
  resource_registry: {AWS::EC2::Instance: instance.yaml}
files:
  instance.yaml:
    heat_template_version: wallaby
    parameters:
      ImageId: {type: string}
      InstanceType: {type: string}
      Tags: {type: comma_delimited_list, default: ""}
    resources:
      server:
        type: OS::Nova::Server
        properties: {image: {get_param: ImageId}, flavor: {get_param: InstanceType}, networks: [network: private]}
    outputs:
      PublicIp: &flavor {value: {get_param: InstanceType}}
      PrivateIp: *flavor
      PublicDnsName: *flavor
      PrivateDnsName: *flavor
      AvailabilityZone: *flavor
template:
  heat_template_version: wallaby
  resources:
    launch: {type: AWS::AutoScaling::LaunchConfiguration, properties: {ImageId: cirros, InstanceType: m1.tiny}}
    group:
      type: AWS::AutoScaling::AutoScalingGroup
      properties: {LaunchConfigurationName: {get_resource: launch}, MinSize: 1, MaxSize: 2, AvailabilityZones: [nova]}
    more:
      type: AWS::AutoScaling::ScalingPolicy
      properties: {AutoScalingGroupName: {get_resource: group}, AdjustmentType: ChangeInCapacity, ScalingAdjustment: 5}
  outputs:
    flavors: {value: {get_attr: [group, InstanceList]}}
steps:
  - do: create
  - do: signal
    url: $(attribute more/AlarmUrl)
  - do: update
    set: {resources.group.properties.DesiredCapacity: 1}
  - do: delete
