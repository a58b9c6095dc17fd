about: A server's named port is swapped for another, replaced under it, and joined by a second.
template:
  heat_template_version: wallaby
  resources:
    blue: {type: OS::Neutron::Port, properties: {network: private}}
    green: {type: OS::Neutron::Port, properties: {network: private}}
    web:
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [port: {get_resource: blue}]}
  outputs:
    address: {value: {get_attr: [web, networks, private, 0]}}
steps:
  - do: create
  - do: update
    set: {resources.web.properties.networks: [port: {get_resource: green}]}
  - do: update
    set: {resources.green.properties.mac_address: "fa:16:3e:00:73:01"}
  - do: update
    set: {resources.web.properties.networks: [port: {get_resource: green}, port: {get_resource: blue}]}
  - do: update
    set: {resources.web.properties.networks: [port: {get_resource: blue}, port: {get_resource: green}]}
  - do: delete
