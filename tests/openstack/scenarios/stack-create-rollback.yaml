about: A create that fails with rollback enabled leaves nothing, and an update can then make the stack.
template:
  heat_template_version: wallaby
  resources:
    port: {type: OS::Neutron::Port, properties: {network: private}}
    data: {type: OS::Cinder::Volume, properties: {size: 1}}
    smoke_test: {type: OS::Heat::TestResource, depends_on: [port, data], properties: {fail: true}}
    later: {type: OS::Neutron::SecurityGroup, depends_on: smoke_test}
steps:
  - {do: create, rollback: true, fails: true}
  - do: update
    set: {resources.smoke_test.properties.fail: false}
  - do: delete
