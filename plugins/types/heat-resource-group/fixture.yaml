cases:
  - properties: {count: 2, resource_def: {type: OS::Neutron::Net}}
    updates:
      - {count: 3, removal_policies: [resource_list: ["0"]]}
