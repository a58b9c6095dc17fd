about: Policies keep the order of their positions, and a rule changes in place.
template:
  heat_template_version: wallaby
  resources:
    balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}
    listener:
      type: OS::Octavia::Listener
      properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80}
    pool:
      type: OS::Octavia::Pool
      properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
    first:
      type: OS::Octavia::L7Policy
      properties: {listener: {get_resource: listener}, action: REJECT, position: 1}
    second:
      type: OS::Octavia::L7Policy
      depends_on: first
      properties:
        {listener: {get_resource: listener}, action: REDIRECT_TO_POOL, redirect_pool: {get_resource: pool}, position: 2}
    rule:
      type: OS::Octavia::L7Rule
      properties: {l7policy: {get_resource: first}, type: PATH, compare_type: STARTS_WITH, value: /admin}
steps:
  - do: create
  - do: update
    set:
      resources.first.properties.action: REDIRECT_TO_URL
      resources.first.properties.redirect_url: https://example.org/
      resources.rule.properties.type: HEADER
      resources.rule.properties.key: X-Role
      resources.rule.properties.invert: true
  - do: update
    set: {resources.rule.properties.l7policy: {get_resource: second}}
  - do: update
    fails: true
    unlike_heat: {refused: 400}
    set: {resources.first.properties.action: REDIRECT_TO_POOL}
  - do: delete
