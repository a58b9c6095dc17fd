about: A rollback undoes changes in place, and removes what was added.
template:
  heat_template_version: wallaby
  resources:
    port: {type: OS::Neutron::Port, properties: {name: $(run)-one, network: private}}
    data: {type: OS::Cinder::Volume, properties: {name: $(run)-one, size: 1}}
    still: {type: OS::Neutron::SecurityGroup}
  outputs:
    name: {value: {get_attr: [port, name]}}
steps:
  - do: create
  - do: update
    rollback: true
    fails: true
    set:
      resources.port.properties.name: $(run)-two
      resources.data.properties.name: $(run)-two
      resources.added: {type: OS::Neutron::Port, properties: {network: private}}
      resources.smoke_test:
        {type: OS::Heat::TestResource, depends_on: [port, data, added], properties: {fail: true}}
  - do: update
  - do: delete
