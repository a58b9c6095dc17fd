about: Objects that were deleted behind the stack's back do not stand in the way of its delete.
template:
  heat_template_version: wallaby
  resources:
    port: {type: OS::Neutron::Port, properties: {network: private}}
    web:
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [port: {get_resource: port}]}
    data: {type: OS::Cinder::Volume, properties: {size: 1}}
    mount:
      type: OS::Cinder::VolumeAttachment
      properties: {instance_uuid: {get_resource: web}, volume_id: {get_resource: data}}
    address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    binding:
      type: OS::Neutron::FloatingIPAssociation
      properties: {floatingip_id: {get_resource: address}, port_id: {get_resource: port}}
steps:
  - do: create
  - {do: cloud, call: DELETE compute /servers/$(id web)}
  - {do: check, fails: true}
  - do: update
  - {do: cloud, call: DELETE network /floatingips/$(id address)}
  - {do: cloud, call: DELETE compute /servers/$(id web)}
  - {do: cloud, call: DELETE network /ports/$(id port)}
  - do: delete
