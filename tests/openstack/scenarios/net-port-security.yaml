about: A port gives up its groups and its port security, takes them back, and loses its addresses.
template:
  heat_template_version: wallaby
  resources:
    firewall: {type: OS::Neutron::SecurityGroup, properties: {name: $(run)-firewall}}
    port:
      type: OS::Neutron::Port
      depends_on: firewall
      properties: {network: private, security_groups: [$(run)-firewall]}
    open: {type: OS::Neutron::Port, properties: {network: private, port_security_enabled: false}}
    bare: {type: OS::Neutron::Port, properties: {network: private, security_groups: []}}
    always: {type: OS::Neutron::Port, properties: {network: private, replacement_policy: REPLACE_ALWAYS}}
steps:
  - do: create
  - do: update
    set:
      resources.port.properties.security_groups: []
      resources.port.properties.port_security_enabled: false
      resources.open.properties.port_security_enabled: true
      resources.bare.properties.no_fixed_ips: true
    unlike_heat: {cloud.open#1.security_groups: [<default>]}
  - do: update
    remove: [resources.port.properties.security_groups, resources.bare.properties.no_fixed_ips]
    set: {resources.port.properties.port_security_enabled: true}
    unlike_heat:
      cloud.open#1.security_groups: [<default>]
      cloud.bare#1.fixed_ips: [<private-subnet> any]
  - do: delete
