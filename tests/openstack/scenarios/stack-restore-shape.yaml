about: A restore takes away what was added since the snapshot, and makes again what was removed.
template:
  heat_template_version: wallaby
  resources:
    port: {type: OS::Neutron::Port, properties: {name: $(run)-before, network: private}}
    firewall: {type: OS::Neutron::SecurityGroup}
    still: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
steps:
  - do: create
  - do: snapshot
  - do: update
    remove: [resources.firewall]
    set:
      resources.port.properties.name: $(run)-after
      resources.added: {type: OS::Neutron::SecurityGroup}
  - do: restore
  - do: update
  - do: delete-snapshot
  - do: delete
