about: The REPLACE policies replace a server for a new flavor or image, but not for another name of the same one.
template:
  heat_template_version: wallaby
  resources:
    web:
      type: OS::Nova::Server
      properties:
        flavor: m1.tiny
        image: cirros
        flavor_update_policy: REPLACE
        image_update_policy: REPLACE
        networks: [{network: private, fixed_ip: 10.0.0.231}]
steps:
  - do: create
  - do: update
    set: {resources.web.properties.flavor: "1", resources.web.properties.image: $(id cirros)}
  - do: update
    set: {resources.web.properties.flavor: m1.small}
  - do: update
    set: {resources.web.properties.image: fedora}
  - do: delete
