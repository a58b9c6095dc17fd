about: Alarms on an event, on several rules, and on the health of a pool.
template:
  heat_template_version: wallaby
  resources:
    event:
      type: OS::Aodh::EventAlarm
      properties: {event_type: compute.instance.update, query: [{field: traits.state, op: eq, value: error}]}
    either:
      type: OS::Aodh::CompositeAlarm
      properties:
        composite_rule:
          operator: or
          rules:
            - &rule
              type: gnocchi_aggregation_by_metrics_threshold
              metrics: [5a4c1d3e-0b7f-4f0e-9c56-2f1d8e7a6b90]
              aggregation_method: mean
              threshold: 80
            - {<<: *rule, aggregation_method: max}
    balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}
    pool:
      type: OS::Octavia::Pool
      properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
    health:
      type: OS::Aodh::LBMemberHealthAlarm
      properties: {pool: {get_resource: pool}, stack: web, autoscaling_group_id: one}
steps:
  - do: create
  - do: update
    set:
      resources.event.properties.event_type: compute.instance.*
      resources.either.properties.composite_rule.operator: and
      resources.health.properties.autoscaling_group_id: two
  - do: delete
