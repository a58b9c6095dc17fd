heat_template_version: 2021-04-16
description: Magnum's types.

parameters:
  revision: {type: number, default: 1, description: Change it to update what can be updated.}

resources:
  template:
    type: OS::Magnum::ClusterTemplate
    properties:
      coe: kubernetes
      image: fedora
      external_network: public
      flavor: m1.small
      master_flavor: m1.small
      docker_volume_size: 3
  cluster:
    type: OS::Magnum::Cluster
    properties: {cluster_template: {get_resource: template}, node_count: {get_param: revision}}

outputs:
  nodes: {value: {get_attr: [cluster, node_addresses]}}
