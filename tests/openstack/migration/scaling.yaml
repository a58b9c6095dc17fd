heat_template_version: wallaby
description: A group of servers with its owner's key, and a policy that grows it.

parameters:
  note: {type: string, default: first}

resources:
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.72.0.0/24}
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      resource:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: m1.tiny
          key_name: key
          networks: [subnet: {get_resource: subnet}]
          metadata: {stack: {get_param: OS::stack_name}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: group}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  noted: {type: OS::Heat::Value, properties: {value: {get_param: note}}}

outputs:
  alarm_url: {value: {get_attr: [grow, alarm_url]}}
  signal_url: {value: {get_attr: [grow, signal_url]}}
  size: {value: {get_attr: [group, current_size]}}
  note: {value: {get_attr: [noted, value]}}
