heat_template_version: wallaby
description: A stack for Heat to make and Cresset to take over.

parameters:
  flavor: {type: string, default: m1.tiny}
  disk_size: {type: number, default: 1}
  back_address: {type: string, default: 10.71.0.20}

resources:
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.71.0.0/24}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 443, port_range_max: 443}]
  spread: {type: OS::Nova::ServerGroup, properties: {policies: [soft-anti-affinity]}}
  front_port:
    type: OS::Neutron::Port
    properties: {network: private, security_groups: [get_resource: firewall]}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: front_port}}
  web:
    type: OS::Nova::Server
    properties:
      flavor: {get_param: flavor}
      image: cirros
      scheduler_hints: {group: {get_resource: spread}}
      networks:
        - port: {get_resource: front_port}
        - {subnet: {get_resource: subnet}, fixed_ip: {get_param: back_address}}
  worker:
    type: AWS::EC2::Instance
    properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: {get_resource: subnet}}
  database:
    type: database.yaml
    depends_on: subnet
    properties: {network: {get_resource: network}, disk_size: {get_param: disk_size}}

outputs:
  address: {value: {get_attr: [address, floating_ip_address]}}
  worker: {value: {get_attr: [worker, PrivateIp]}}
  database: {value: {get_attr: [database, address]}}
