forms:
  - name: plain
    resource:
      properties: &members {count: $count, resource_def: &member {type: $type, properties: $properties}}
  - name: rolling
    resource: {properties: *members, update_policy: {rolling_update: {max_batch_size: 1}}}
  - name: rolling, with a spare
    resource: {properties: *members, update_policy: {rolling_update: {max_batch_size: 1, min_in_service: 2}}}
  - name: without its first member
    removes: 1
    resource:
      properties: {count: $count, resource_def: *member, removal_policies: [resource_list: ["0"]]}
