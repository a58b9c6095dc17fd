cases:
  - resources:
      group:
        type: OS::Heat::AutoScalingGroup
        properties: {min_size: 1, max_size: 2, resource: {type: OS::Heat::None}}
    properties:
      auto_scaling_group_id: {get_resource: group}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1
    updates:
      - {scaling_adjustment: 1}
    signals: [{}]
