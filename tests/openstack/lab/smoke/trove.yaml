heat_template_version: 2021-04-16
description: Trove's types.

parameters:
  revision: {type: number, default: 1, description: Change it to update what can be updated.}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.19.0.0/24}
  router:
    type: OS::Neutron::Router
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  instance:
    type: OS::Trove::Instance
    depends_on: interface
    properties:
      flavor: {if: [first, m1.small, m1.medium]}
      size: {get_param: revision}
      networks: &networks [{network: {get_resource: network}}]
      databases: [{name: shop}, {name: {if: [first, old, new]}}]
      users: [{name: clerk, password: smoke_password, databases: [shop]}]
  cluster:
    type: OS::Trove::Cluster
    depends_on: interface
    properties:
      datastore_type: mariadb
      datastore_version: "11.4"
      instances: [&member {flavor: m1.small, volume_size: 1, networks: *networks}, *member, *member]

conditions:
  first: {equals: [{get_param: revision}, 1]}

outputs:
  href: {value: {get_attr: [instance, href]}}
  addresses: {value: {get_attr: [cluster, ip]}}
