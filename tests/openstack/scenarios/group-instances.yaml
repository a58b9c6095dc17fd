about: An instance group grows and shrinks, and a new launch configuration applies to new instances.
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
      type: OS::Heat::InstanceGroup
      properties: {LaunchConfigurationName: {get_resource: launch}, Size: 1, AvailabilityZones: [nova]}
  outputs:
    flavors: {value: {get_attr: [group, InstanceList]}}
steps:
  - do: create
  - do: update
    set: {resources.launch.properties.InstanceType: m1.small}
  - do: update
    set: {resources.group.properties.Size: 2}
  - do: update
    set: {resources.group.properties.Size: 1}
  - do: delete
