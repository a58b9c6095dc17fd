heat_template_version: wallaby
description: What the corpus's templates expect to find in the cloud.

resources:
  network: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: network}, cidr: 10.77.0.0/24}}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  firewall: {type: OS::Neutron::SecurityGroup}
  affinity: {type: OS::Nova::ServerGroup}
  key: {type: OS::Nova::KeyPair, properties: {name: given}}
  volume: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  server:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}

outputs:
  network: {value: {get_resource: network}}
  subnet: {value: {get_resource: subnet}}
  public: {value: {get_attr: [address, floating_network_id]}}
  address: {value: {get_resource: address}}
  firewall: {value: {get_resource: firewall}}
  affinity: {value: {get_resource: affinity}}
  public_key: {value: {get_attr: [key, public_key]}}
  volume: {value: {get_resource: volume}}
  server: {value: {get_resource: server}}
