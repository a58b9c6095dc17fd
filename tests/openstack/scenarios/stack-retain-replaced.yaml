about: A retained resource that is replaced leaves its old object, and an external id cannot change.
retains: true
template:
  heat_template_version: wallaby
  resources:
    port: {type: OS::Neutron::Port, deletion_policy: Retain, properties: {network: private}}
    borrowed: {type: OS::Neutron::Net, external_id: $(id private)}
steps:
  - do: create
  - do: update
    set: {resources.port.properties.mac_address: "fa:16:3e:00:72:01"}
    why: Heat strips the retained port of its address, though nothing else needs that.
    unlike_heat: &whole {cloud.port#1.fixed_ips: [<private-subnet> any]}
  - do: update
    fails: true
    set: {resources.borrowed.external_id: $(id public)}
    unlike_heat: *whole
  - do: update
    remove: [resources.borrowed, resources.port.deletion_policy]
    unlike_heat: *whole
  - {do: delete, unlike_heat: *whole}
