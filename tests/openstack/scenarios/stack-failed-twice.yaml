about: A create fails, an update fails the same way, and a third try with a good address succeeds.
template:
  heat_template_version: wallaby
  resources:
    data: {type: OS::Cinder::Volume, properties: {size: 1}}
    port:
      type: OS::Neutron::Port
      depends_on: data
      properties: {network: private, fixed_ips: [ip_address: 192.0.2.9]}
    later: {type: OS::Neutron::SecurityGroup, depends_on: port}
steps:
  - {do: create, fails: true}
  - do: update
    fails: true
  - do: update
    remove: [resources.port.properties.fixed_ips]
  - do: delete
