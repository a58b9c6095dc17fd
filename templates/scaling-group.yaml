heat_template_version: 2021-04-16

description: A group of like servers that grows and shrinks when its policies are signalled.

parameters:
  image: {type: string, default: fedora, constraints: [custom_constraint: glance.image]}
  flavor: {type: string, default: m1.small, constraints: [custom_constraint: nova.flavor]}
  network: {type: string, default: private, constraints: [custom_constraint: neutron.network]}
  cooldown:
    type: number
    description: Seconds after a change of size in which further signals are ignored.
    default: 60

resources:
  spread:
    type: OS::Nova::ServerGroup
    properties:
      policies: [soft-anti-affinity]

  workers:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 4
      cooldown: {get_param: cooldown}
      rolling_updates: {min_in_service: 1, max_batch_size: 1}
      resource:
        type: OS::Nova::Server
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          networks: [network: {get_param: network}]
          scheduler_hints: {group: {get_resource: spread}}

  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: workers}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1

  shrink:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: workers}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1

outputs:
  size:
    value: {get_attr: [workers, current_size]}
  servers:
    value: {get_attr: [workers, refs]}
  grow_url:
    description: A POST here adds a server. It needs a host that listens.
    value: {get_attr: [grow, alarm_url]}
  shrink_url:
    description: A POST here removes the oldest server.
    value: {get_attr: [shrink, alarm_url]}
