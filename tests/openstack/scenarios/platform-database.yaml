about: A database server grows and changes a database, beside a cluster.
template:
  heat_template_version: wallaby
  resources:
    server:
      type: OS::Trove::Instance
      properties:
        flavor: m1.small
        size: 1
        networks: [network: private]
        databases: [name: shop, name: old]
        users: [{name: clerk, password: first_secret, databases: [shop]}]
    cluster:
      type: OS::Trove::Cluster
      properties:
        datastore_type: mariadb
        datastore_version: "11.4"
        instances: [&member {flavor: m1.small, volume_size: 1, networks: [network: private]}, *member, *member]
steps:
  - do: create
  - do: update
    set:
      resources.server.properties.flavor: m1.medium
      resources.server.properties.size: 2
      resources.server.properties.databases: [name: shop, name: new]
  - do: delete
