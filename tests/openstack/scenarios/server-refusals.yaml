about: Properties that conflict are refused before anything changes.
template:
  heat_template_version: wallaby
  resources:
    port: {type: OS::Neutron::Port, properties: {network: private}}
    web:
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [port: {get_resource: port}]}
steps:
  - do: create
  - do: update
    fails: true
    set: {resources.web.properties.security_groups: [default]}
  - do: update
    fails: true
    set: {resources.web.properties.security_groups: [], resources.web.properties.networks: [fixed_ip: 10.0.0.9]}
  - do: update
    fails: true
    remove: [resources.web.properties.image]
    set: {resources.web.properties.networks: [network: private]}
  - do: delete
