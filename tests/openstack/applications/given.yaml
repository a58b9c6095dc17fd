heat_template_version: wallaby
description: What the corpus's templates expect to find in the cloud.

resources:
  # The project keeps to one network, which a server that names none can then have.
  port: {type: OS::Neutron::Port, properties: {network: private}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  firewall: {type: OS::Neutron::SecurityGroup}
  affinity: {type: OS::Nova::ServerGroup}
  key: {type: OS::Nova::KeyPair, properties: {name: given}}
  volume: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  server:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}
  balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}
  pool:
    type: OS::Octavia::Pool
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}

outputs:
  pool: {value: {get_resource: pool}}
  network: {value: {get_attr: [port, network_id]}}
  subnet: {value: {get_attr: [port, fixed_ips, 0, subnet_id]}}
  public: {value: {get_attr: [address, floating_network_id]}}
  address: {value: {get_resource: address}}
  firewall: {value: {get_resource: firewall}}
  affinity: {value: {get_resource: affinity}}
  public_key: {value: {get_attr: [key, public_key]}}
  volume: {value: {get_resource: volume}}
  server: {value: {get_resource: server}}
