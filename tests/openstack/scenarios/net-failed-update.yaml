about: A network whose update Neutron refused is kept, and the next update changes it in place.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net, properties: {name: $(run)-net}}
    subnet:
      type: OS::Neutron::Subnet
      properties: {network: {get_resource: net}, cidr: 10.64.0.0/24}
    port:
      type: OS::Neutron::Port
      properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.64.0.10}]}
steps:
  - do: create
  - do: update
    why: Neutron refuses the size, and the network is sound all the same.
    fails: true
    set: {resources.net.properties.value_specs: {mtu: 99999}}
  - do: update
    set: {resources.net.properties.value_specs: {mtu: 1400}}
  - do: delete
