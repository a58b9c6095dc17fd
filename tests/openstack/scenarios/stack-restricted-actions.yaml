about: The environment forbids an update of one resource and a replacement of another. Neither is touched.
environment:
  resource_registry:
    resources:
      frozen: {restricted_actions: [update, replace]}
      pinned: {restricted_actions: replace}
template:
  heat_template_version: wallaby
  resources:
    frozen: {type: OS::Neutron::Port, properties: {name: $(run)-frozen, network: private}}
    pinned: {type: OS::Neutron::Port, properties: {name: $(run)-pinned, network: private}}
steps:
  - do: create
  - do: update
    fails: true
    set: {resources.frozen.properties.name: $(run)-thawed}
  - do: update
    set:
      resources.frozen.properties.name: $(run)-frozen
      resources.pinned.properties.name: $(run)-renamed
  - do: update
    fails: true
    set: {resources.pinned.properties.mac_address: "fa:16:3e:00:71:01"}
  - do: update
    remove: [resources.pinned.properties.mac_address]
  - do: delete
