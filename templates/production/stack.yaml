heat_template_version: 2021-04-16

description: >
  A site behind a load balancer that ends TLS, under a name in DNS. Its web servers serve their pages
  from one share, and have a database. Alarms add and remove them with the load, and an update replaces one at a time.
  The alarms call Cresset, so create it through `cresset serve`.

parameters:
  domain:
    type: string
    description: The zone to make, with a dot at its end. The site is `www` in it.
    constraints: [allowed_pattern: '.+\.']
  certificate:
    type: string
    hidden: true
    description: >
      The site's certificate and key:
      `openssl pkcs12 -export -in CERT -inkey KEY -passout pass: | base64 -w0`.
  image:
    type: string
    description: A Fedora image with cloud-init.
    default: fedora
    constraints: [custom_constraint: glance.image]
  database_image:
    type: string
    description: The same for the database, whose server a change of it rebuilds.
    default: fedora
    constraints: [custom_constraint: glance.image]
  flavor: {type: string, default: m1.small, constraints: [custom_constraint: nova.flavor]}
  public_network: {type: string, default: public, constraints: [custom_constraint: neutron.network]}
  share_size: {type: number, default: 10, description: In GiB., constraints: [range: {min: 1}]}
  database_size: {type: number, default: 10, description: In GiB., constraints: [range: {min: 1}]}
  ttl: {type: number, default: 300, description: The seconds for which others may keep the address.}
  boot_time:
    type: number
    description: The seconds that a new server has before the next change to the group.
    default: 120
  period:
    type: number
    description: The seconds between two measures of the load, as Gnocchi's archive policy has them.
    default: 300

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 192.168.82.0/24}
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: public_network}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}

  secret:
    type: OS::Barbican::Secret
    properties:
      payload: {get_param: certificate}
      payload_content_type: application/octet-stream
      payload_content_encoding: base64
  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}}
  https:
    type: OS::Octavia::Listener
    properties:
      loadbalancer: {get_resource: balancer}
      protocol: TERMINATED_HTTPS
      protocol_port: 443
      default_tls_container_ref: {get_resource: secret}
  pool:
    type: OS::Octavia::Pool
    properties: {listener: {get_resource: https}, protocol: HTTP, lb_algorithm: LEAST_CONNECTIONS}
  monitor:
    type: OS::Octavia::HealthMonitor
    properties: {pool: {get_resource: pool}, type: HTTP, delay: 5, timeout: 3, max_retries: 2}
  address:
    type: OS::Neutron::FloatingIP
    depends_on: uplink
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_attr: [balancer, vip_port_id]}

  zone:
    type: OS::Designate::Zone
    properties:
      name: {get_param: domain}
      email: {list_join: ["", [hostmaster@, {yaql: {expression: $.data.trimRight('.'), data: {get_param: domain}}}]]}
  www:
    type: OS::Designate::RecordSet
    properties:
      zone: {get_resource: zone}
      name: {list_join: [., [www, {get_param: domain}]]}
      type: A
      ttl: {get_param: ttl}
      records: [get_attr: [address, floating_ip_address]]

  pages:
    type: OS::Manila::Share
    properties:
      share_protocol: NFS
      size: {get_param: share_size}
      access_rules:
        - {access_type: ip, access_to: {get_attr: [subnet, cidr]}, access_level: rw}
        # A share outside the network sees the servers behind the router's address.
        - access_type: ip
          access_to: {get_attr: [router, external_gateway_info, external_fixed_ips, 0, ip_address]}
          access_level: rw

  database_volume:
    type: OS::Cinder::Volume
    properties: {size: {get_param: database_size}}
  database_rules:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 5432, port_range_max: 5432, remote_ip_prefix: {get_attr: [subnet, cidr]}}
  database:
    type: OS::Nova::Server
    depends_on: uplink
    properties:
      image: {get_param: database_image}
      flavor: m1.small
      networks: [subnet: {get_resource: subnet}]
      security_groups: [get_resource: database_rules]
      block_device_mapping_v2:
        - {volume_id: {get_resource: database_volume}, boot_index: -1, device_name: vdb}
      user_data_format: RAW
      user_data: |
        #!/bin/sh -e
        blkid /dev/vdb || mkfs.xfs /dev/vdb
        mkdir -p /var/lib/pgsql
        echo '/dev/vdb /var/lib/pgsql xfs defaults 0 0' >> /etc/fstab
        mount /var/lib/pgsql
        dnf install -y postgresql-server
        if [ ! -e /var/lib/pgsql/data/PG_VERSION ]; then
          postgresql-setup --initdb
          echo "listen_addresses = '*'" >> /var/lib/pgsql/data/postgresql.conf
          echo 'host all all samenet scram-sha-256' >> /var/lib/pgsql/data/pg_hba.conf
        fi
        systemctl enable --now postgresql

  web_rules:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 80, port_range_max: 80, remote_ip_prefix: {get_attr: [subnet, cidr]}}
  web:
    type: OS::Heat::AutoScalingGroup
    depends_on: uplink
    properties:
      min_size: 2
      max_size: 10
      cooldown: {get_param: boot_time}
      rolling_updates: {min_in_service: 2, max_batch_size: 1, pause_time: {get_param: boot_time}}
      resource:
        type: web.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          subnet: {get_resource: subnet}
          rules: {get_resource: web_rules}
          pool: {get_resource: pool}
          pages: {get_attr: [pages, export_locations, 0]}
          group: {get_param: OS::stack_id}

  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  shrink:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1
  # The metric counts nanoseconds of work, so 800,000,000 for each second are 80% of one core.
  busy:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      <<: &load
        metric: cpu
        resource_type: instance
        aggregation_method: rate:mean
        granularity: {get_param: period}
        evaluation_periods: 1
        query:
          str_replace:
            template: '{"=": {"server_group": "STACK"}}'
            params: {STACK: {get_param: OS::stack_id}}
      comparison_operator: gt
      threshold: {yaql: {expression: $.data * 800000000, data: {get_param: period}}}
      alarm_actions: [get_attr: [grow, alarm_url]]
  idle:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      <<: *load
      comparison_operator: lt
      threshold: {yaql: {expression: $.data * 100000000, data: {get_param: period}}}
      alarm_actions: [get_attr: [shrink, alarm_url]]

outputs:
  url:
    value: {list_join: ["", ["https://www.", {get_param: domain}, /]]}
  address:
    value: {get_attr: [address, floating_ip_address]}
  servers:
    description: The id of each web server.
    value: {get_attr: [web, outputs_list, server]}
  pages:
    description: Where to mount the pages.
    value: {get_attr: [pages, export_locations, 0]}
  database:
    description: The address of PostgreSQL, which has no users yet.
    value: {get_attr: [database, first_address]}
