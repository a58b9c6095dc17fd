about: A server goes from no network to one that is named by the old `uuid` key, and back to none.
template:
  heat_template_version: wallaby
  resources:
    ssh: {type: OS::Neutron::SecurityGroup}
    web:
      type: OS::Nova::Server
      properties:
        flavor: m1.tiny
        image: cirros
        security_groups: [get_resource: ssh]
        networks: [allocate_network: none]
  outputs:
    networks: {value: {get_attr: [web, networks, private]}}
    first_address: {value: {get_attr: [web, first_address]}}
steps:
  - do: create
  - do: update
    set: {resources.web.properties.networks: [uuid: $(id private)]}
  - do: update
    set: {resources.web.properties.networks: [allocate_network: none]}
  - do: delete
