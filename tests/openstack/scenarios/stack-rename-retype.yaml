about: A renamed resource is made again, and so is one whose type changes, directly or through the registry.
environment:
  resource_registry: {My::Thing: OS::Neutron::SecurityGroup}
template:
  heat_template_version: wallaby
  resources:
    old_name: {type: OS::Cinder::Volume, properties: {size: 1}}
    shifting: {type: OS::Neutron::SecurityGroup}
    aliased: {type: OS::Neutron::SecurityGroup}
    mapped: {type: My::Thing}
steps:
  - do: create
  - do: update
    remove: [resources.old_name]
    set:
      resources.new_name: {type: OS::Cinder::Volume, properties: {size: 1}}
      resources.shifting: {type: OS::Neutron::Port, properties: {network: private}}
      resources.aliased.type: My::Thing
  - do: update
    environment:
      resource_registry: {My::Thing: OS::Heat::None}
  - do: delete
