about: An update fails after an addition, with no rollback. The next one finishes the work.
template:
  heat_template_version: wallaby
  resources:
    firewall: {type: OS::Neutron::SecurityGroup}
    rule:
      type: OS::Neutron::SecurityGroupRule
      properties: {security_group: {get_resource: firewall}, port_range_min: 22, port_range_max: 22}
    after: {type: OS::Heat::Value, properties: {value: one}}
steps:
  - do: create
  - do: update
    fails: true
    set:
      resources.added: {type: OS::Neutron::Port, properties: {network: private}}
      resources.smoke_test: {type: OS::Heat::TestResource, depends_on: added, properties: {fail: true}}
      resources.never: {type: OS::Neutron::Port, depends_on: smoke_test, properties: {network: private}}
      resources.after: {type: OS::Heat::Value, depends_on: smoke_test, properties: {value: two}}
  - do: update
    set: {resources.smoke_test.properties.fail: false}
  - do: delete
