about: A converging update makes a deleted floating IP and security group again, and changes the port that uses the group.
template:
  heat_template_version: wallaby
  resources:
    firewall: {type: OS::Neutron::SecurityGroup}
    address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    port: {type: OS::Neutron::Port, properties: {network: private, security_groups: [get_resource: firewall]}}
    group: {type: OS::Nova::ServerGroup}
steps:
  - do: create
  - do: cloud
    call: PUT network /ports/$(id port)
    body: {port: {security_groups: []}}
  - {do: cloud, call: DELETE network /floatingips/$(id address)}
  - {do: cloud, call: DELETE network /security-groups/$(id firewall)}
  - do: update
    request: {converge: true}
  - do: delete
