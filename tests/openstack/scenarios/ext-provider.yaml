about: A provider network gains a segment, is bridged by an L2 gateway, and has its traffic counted.
admin: true
template:
  heat_template_version: wallaby
  resources:
    net:
      type: OS::Neutron::ProviderNet
      properties: {network_type: vlan, physical_network: physnet2, segmentation_id: "731", shared: false}
    segment:
      type: OS::Neutron::Segment
      properties: {network: {get_resource: net}, network_type: vlan, physical_network: physnet1, segmentation_id: 732}
    inside: {type: OS::Neutron::Net}
    gateway:
      type: OS::Neutron::L2Gateway
      properties: {name: $(run)-rack, devices: [{device_name: top, interfaces: [name: eth0]}]}
    bridge:
      type: OS::Neutron::L2GatewayConnection
      properties: {l2_gateway_id: {get_resource: gateway}, network_id: {get_resource: inside}, segmentation_id: "100"}
    label: {type: OS::Neutron::MeteringLabel}
    counted:
      type: OS::Neutron::MeteringRule
      properties: {metering_label_id: {get_resource: label}, remote_ip_prefix: 10.0.0.0/24}
  outputs:
    direction: {value: {get_attr: [counted, direction]}}
steps:
  - do: create
  - do: update
    set:
      resources.net.properties.name: $(run)-office
      resources.segment.properties.name: $(run)-east
      resources.counted.properties.direction: egress
  - do: check
  - do: delete
