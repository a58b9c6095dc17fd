about: An administrator offers a flavor and a zone, which a load balancer takes.
admin: true
template:
  heat_template_version: wallaby
  resources:
    profile:
      type: OS::Octavia::FlavorProfile
      properties: {provider_name: amphora, flavor_data: '{"loadbalancer_topology": "SINGLE"}'}
    spare:
      type: OS::Octavia::FlavorProfile
      properties: {provider_name: amphora, flavor_data: "{}"}
    flavor:
      type: OS::Octavia::Flavor
      properties: {name: $(run)-small, flavor_profile: {get_resource: profile}}
    place:
      type: OS::Octavia::AvailabilityZoneProfile
      properties: {provider_name: amphora, availability_zone_data: '{"compute_zone": "nova"}'}
    zone:
      type: OS::Octavia::AvailabilityZone
      properties: {name: $(run)-east, availability_zone_profile: {get_resource: place}}
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.71.0.0/24}}
    balancer:
      type: OS::Octavia::LoadBalancer
      properties:
        vip_subnet: {get_resource: subnet}
        vip_address: 10.71.0.9
        flavor: {get_resource: flavor}
        availability_zone: {get_resource: zone}
  outputs:
    profile: {value: {get_attr: [flavor, flavor_profile_id]}}
    place: {value: {get_attr: [zone, availability_zone_profile_id]}}
    flavor: {value: {get_attr: [balancer, flavor_id]}}
steps:
  - do: create
    unlike_heat: &has_a_value {outputs.place: <place#1>}
  - do: update
    unlike_heat: *has_a_value
    set:
      resources.spare.properties.flavor_data: '{"loadbalancer_topology": "ACTIVE_STANDBY"}'
      resources.flavor.properties.enabled: false
      resources.zone.properties.enabled: false
  - do: delete
