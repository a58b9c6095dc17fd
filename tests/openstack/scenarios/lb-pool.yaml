about: A pool gains, weighs and loses members, and its listener and its monitor change.
template:
  heat_template_version: wallaby
  resources:
    balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}
    listener:
      type: OS::Octavia::Listener
      properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80}
    pool:
      type: OS::Octavia::Pool
      properties: {listener: {get_resource: listener}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
    monitor:
      type: OS::Octavia::HealthMonitor
      properties: {pool: {get_resource: pool}, type: HTTP, delay: 5, timeout: 3, max_retries: 3}
    one:
      type: OS::Octavia::PoolMember
      properties: {pool: {get_resource: pool}, address: 192.0.2.1, protocol_port: 80}
    address:
      type: OS::Neutron::FloatingIP
      properties: {floating_network: public, port_id: {get_attr: [balancer, vip_port_id]}}
  outputs:
    vip: {value: {get_attr: [balancer, vip_address]}}
    subnet: {value: {get_attr: [balancer, vip_subnet_id]}}
    balancers: {value: {get_attr: [listener, loadbalancers]}}
    pools: {value: {get_attr: [monitor, pools]}}
steps:
  - do: create
  - do: update
    set:
      resources.balancer.properties.name: $(run)-front
      resources.listener.properties.connection_limit: 100
      resources.listener.properties.allowed_cidrs: [10.0.0.0/8]
      resources.pool.properties.lb_algorithm: SOURCE_IP
      resources.pool.properties.session_persistence: {type: APP_COOKIE, cookie_name: id}
      resources.monitor.properties.url_path: /health
      resources.monitor.properties.delay: 10
      resources.one.properties.weight: 5
      resources.two:
        type: OS::Octavia::PoolMember
        properties: {pool: {get_resource: pool}, address: 192.0.2.2, protocol_port: 80, subnet: private-subnet}
  - do: check
  - do: update
    set: {resources.one.properties.protocol_port: 8080}
    remove: [resources.two]
  - do: delete
