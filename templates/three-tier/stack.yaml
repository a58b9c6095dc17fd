heat_template_version: 2021-04-16

description: >
  A proxy with a public address, a group of application servers, and a database with a volume.
  Each tier takes connections only from the one before it. The application servers start once the
  database has signalled that it is ready.

parameters:
  image:
    type: string
    description: A Fedora image with cloud-init.
    default: fedora
    constraints: [custom_constraint: glance.image]
  flavor: {type: string, default: m1.small, constraints: [custom_constraint: nova.flavor]}
  public_network: {type: string, default: public, constraints: [custom_constraint: neutron.network]}
  app_servers: {type: number, default: 2, constraints: [range: {min: 1, max: 20}]}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 192.168.81.0/24}
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: public_network}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}

  proxy_rules:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 80, port_range_max: 80, remote_ip_prefix: 0.0.0.0/0}]
  app_rules:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - protocol: tcp
          port_range_min: 8080
          port_range_max: 8080
          remote_mode: remote_group_id
          remote_group_id: {get_resource: proxy_rules}
  database_rules:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - protocol: tcp
          port_range_min: 5432
          port_range_max: 5432
          remote_mode: remote_group_id
          remote_group_id: {get_resource: app_rules}

  password:
    type: OS::Heat::RandomString
  data:
    type: OS::Cinder::Volume
    properties: {size: 1}
  database_ready:
    type: OS::Heat::WaitConditionHandle
  database:
    type: machine.yaml
    depends_on: uplink
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      subnet: {get_resource: subnet}
      network: {get_resource: network}
      rules: {get_resource: database_rules}
      volumes: [{volume_id: {get_resource: data}, device_name: vdb, boot_index: -1}]
      script:
        str_replace:
          template: {get_file: database.sh}
          params:
            "@PASSWORD@": {get_attr: [password, value]}
            "@VOLUME@": {get_resource: data}
            "@SIGNAL@": {get_attr: [database_ready, curl_cli]}
  database_wait:
    type: OS::Heat::WaitCondition
    depends_on: database
    properties: {handle: {get_resource: database_ready}, timeout: 900}

  app:
    type: OS::Heat::ResourceGroup
    depends_on: database_wait
    update_policy:
      rolling_update: {min_in_service: 1, max_batch_size: 1}
    properties:
      count: {get_param: app_servers}
      resource_def:
        type: machine.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          subnet: {get_resource: subnet}
          network: {get_resource: network}
          rules: {get_resource: app_rules}
          script:
            str_replace:
              template: {get_file: app.sh}
              params:
                "@PASSWORD@": {get_attr: [password, value]}
                "@DATABASE@": {get_attr: [database, address]}

  proxy:
    type: machine.yaml
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      subnet: {get_resource: subnet}
      network: {get_resource: network}
      rules: {get_resource: proxy_rules}
      script:
        str_replace:
          template: {get_file: proxy.sh}
          params:
            "@SERVERS@": {list_join: [" ", {get_attr: [app, address]}]}
  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_attr: [proxy, port]}

outputs:
  url:
    value:
      make_url: {scheme: http, host: {get_attr: [address, floating_ip_address]}, path: /}
  app_addresses:
    value: {get_attr: [app, address]}
