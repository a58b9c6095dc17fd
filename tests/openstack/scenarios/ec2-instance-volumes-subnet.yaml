about: An instance attaches its listed volume, and moves to another subnet in place.
template:
  heat_template_version: wallaby
  resources:
    back: {type: OS::Neutron::Net, properties: {name: $(run)-back}}
    back_subnet:
      type: OS::Neutron::Subnet
      properties: {network: {get_resource: back}, cidr: 10.32.0.0/24}
    data: {type: OS::Cinder::Volume, properties: {size: 1}}
    spread: {type: OS::Nova::ServerGroup, properties: {policies: [affinity]}}
    app:
      type: AWS::EC2::Instance
      properties:
        ImageId: cirros
        InstanceType: m1.tiny
        AvailabilityZone: nova
        SubnetId: $(id private-subnet)
        SecurityGroupIds: [$(id default)]
        NovaSchedulerHints: [{Key: group, Value: {get_resource: spread}}]
        Volumes: [{VolumeId: {get_resource: data}, Device: /dev/vdb}]
steps:
  - do: create
  - do: update
    set: {resources.app.properties.SubnetId: {get_resource: back_subnet}}
  - do: delete
