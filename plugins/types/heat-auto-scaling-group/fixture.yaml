cases:
  - properties: {min_size: 1, max_size: 3, resource: {type: OS::Neutron::Net, properties: {name: member}}}
    updates:
      - {desired_capacity: 2}
