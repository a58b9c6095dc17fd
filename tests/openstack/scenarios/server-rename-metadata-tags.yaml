about: A server's name, metadata, tags and password change in place. Metadata that is not text is stored as JSON.
template:
  heat_template_version: wallaby
  resources:
    web:
      type: OS::Nova::Server
      properties:
        name: $(run)-first
        flavor: m1.tiny
        image: cirros
        networks: [network: private]
        admin_pass: first-secret
        metadata: {role: web, replicas: 3, zones: [a, b], limits: {soft: true}}
        tags: [blue, public]
  outputs:
    name: {value: {get_attr: [web, name]}}
    tags: {value: {get_attr: [web, tags]}}
    shown_tags: {value: {get_attr: [web, show, tags]}}
    shown_metadata: {value: {get_attr: [web, show, metadata]}}
    first_address: {value: {get_attr: [web, first_address]}}
    access: {value: {get_attr: [web, accessIPv4]}}
    cidr: {value: {get_attr: [web, addresses, private, 0, subnets, 0, cidr]}}
    network: {value: {get_attr: [web, addresses, private, 0, network, id]}}
    by_id: {value: {get_attr: [web, networks, $(id private), 0]}}
    collect: {value: {get_attr: [web, os_collect_config]}}
steps:
  - do: create
  - do: update
    set:
      resources.web.properties.name: $(run)-second
      resources.web.properties.admin_pass: second-secret
      resources.web.properties.metadata: {role: db}
      resources.web.properties.tags: [green]
  - do: update
    remove: [resources.web.properties.metadata, resources.web.properties.tags]
  - do: delete
