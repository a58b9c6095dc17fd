about: Scaling refreshes the metadata that lists the members, a cooldown ignores the next signal, and updates renew and resize the group.
watch_metadata: [balancer]
template:
  heat_template_version: wallaby
  resources:
    pool:
      type: OS::Heat::AutoScalingGroup
      properties:
        min_size: 1
        max_size: 4
        desired_capacity: 2
        rolling_updates: {max_batch_size: 2, min_in_service: 1}
        resource: {type: OS::Heat::TestResource, properties: {value: one, update_replace: true}}
    exact:
      type: OS::Heat::ScalingPolicy
      properties:
        auto_scaling_group_id: {get_resource: pool}
        adjustment_type: exact_capacity
        scaling_adjustment: 3
        cooldown: 600
    down:
      type: OS::Heat::ScalingPolicy
      properties:
        auto_scaling_group_id: {get_resource: pool}
        adjustment_type: change_in_capacity
        scaling_adjustment: -1
    balancer:
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}
      metadata: {members: {get_attr: [pool, outputs_list, output]}}
  outputs:
    size: {value: {get_attr: [pool, current_size]}}
    first: {value: {get_attr: [pool, resource.0.output]}}
steps:
  - do: create
  - {do: signal, resource: exact}
  - {do: signal, resource: down}
  - do: update
    set: {resources.pool.properties.resource.properties.value: two}
    why: From here on, Heat leaves the list of members as it was.
    unlike_heat: {resources.balancer: "UPDATE_COMPLETE, id kept", metadata.balancer.members: [two, two]}
  - do: update
    set: {resources.pool.properties.min_size: 4, resources.pool.properties.desired_capacity: 4}
    unlike_heat: &four {resources.balancer: "UPDATE_COMPLETE, id kept", metadata.balancer.members: [two, two, two, two]}
  - do: update
    set: {resources.pool.properties.min_size: 5}
    fails: true
    unlike_heat: *four
  - do: delete
