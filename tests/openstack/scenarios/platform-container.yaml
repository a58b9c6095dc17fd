about: A container gets more to work with, and moves to another network.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.19.0.0/24}}
    box:
      type: OS::Zun::Container
      depends_on: subnet
      properties:
        name: $(run)-box
        image: cirros
        command: sh -c "sleep 1000"
        environment: {LEVEL: high}
        labels: {tier: test}
        restart_policy: on-failure:3
        networks: [network: private]
  outputs:
    name: {value: {get_attr: [box, name]}}
steps:
  - do: create
  - do: update
    set: {resources.box.properties.cpu: 2, resources.box.properties.memory: 1024, resources.box.properties.name: $(run)-crate}
  - do: update
    set: {resources.box.properties.networks: [network: {get_resource: net}]}
  - do: delete
