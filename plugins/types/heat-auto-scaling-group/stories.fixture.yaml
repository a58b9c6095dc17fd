forms:
  - name: plain
    output_prefix: "outputs_list "
    resource:
      properties:
        {min_size: 0, max_size: 4, desired_capacity: $count, resource: {type: $type, properties: $properties}}
sticks: [desired_capacity]
