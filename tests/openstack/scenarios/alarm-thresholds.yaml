about: Alarms on measures change in place, and are off while their stack is suspended.
template:
  heat_template_version: wallaby
  resources:
    one:
      type: OS::Aodh::GnocchiResourcesAlarm
      properties:
        <<: &rule {aggregation_method: mean, comparison_operator: gt, threshold: 80, granularity: 300, evaluation_periods: 2}
        metric: cpu
        resource_type: instance
        resource_id: web
        alarm_actions: ["https://pager.example/"]
    some:
      type: OS::Aodh::GnocchiAggregationByMetricsAlarm
      properties: {<<: *rule, metrics: [5a4c1d3e-0b7f-4f0e-9c56-2f1d8e7a6b90]}
    all:
      type: OS::Aodh::GnocchiAggregationByResourcesAlarm
      properties:
        <<: *rule
        metric: cpu
        resource_type: instance
        query: '{"=": {"server_group": "web"}}'
        time_constraints: [{name: day, start: "0 8 * * *", duration: 36000}]
    load:
      type: OS::Aodh::PrometheusAlarm
      properties: {query: avg(node_load1), comparison_operator: ge, threshold: 4}
steps:
  - do: create
  - do: update
    set:
      resources.one.properties.threshold: 90
      resources.some.properties.severity: critical
      resources.all.properties.ok_actions: ["https://pager.example/"]
      resources.load.properties.query: max(node_load1)
  - do: suspend
  - do: resume
  - do: check
  - do: delete
