about: A container cluster gains a node.
template:
  heat_template_version: wallaby
  resources:
    plan:
      type: OS::Magnum::ClusterTemplate
      properties:
        {coe: kubernetes, image: fedora, external_network: public, flavor: m1.small, master_flavor: m1.small, docker_volume_size: 3, labels: {tier: test}}
    cluster: {type: OS::Magnum::Cluster, properties: {name: $(run)-kube, cluster_template: {get_resource: plan}}}
  outputs:
    nodes: {value: {get_attr: [cluster, node_addresses]}}
    count: {value: {get_attr: [cluster, node_count]}}
steps:
  - do: create
  - do: update
    set: {resources.cluster.properties.node_count: 2}
  - do: delete
