about: A subnet is cut from a pool in an address scope, and the pool grows.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net}
    scope: {type: OS::Neutron::AddressScope}
    ranges:
      type: OS::Neutron::SubnetPool
      properties: {prefixes: [10.74.0.0/24], default_prefixlen: 24, address_scope: {get_resource: scope}}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, subnetpool: {get_resource: ranges}}}
steps:
  - do: create
  - do: update
    set:
      resources.ranges.properties.prefixes: [10.74.0.0/24, 10.74.1.0/24]
      resources.ranges.properties.max_prefixlen: 28
      resources.scope.properties: {name: $(run)-office}
  - do: check
  - do: delete
