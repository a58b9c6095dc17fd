about: A deployment group waits for each server, gives their outputs by name, and follows its list of servers.
watch_metadata: [a, b]
template:
  heat_template_version: wallaby
  resources:
    a:
      type: OS::Nova::Server
      properties: &server {flavor: m1.tiny, image: cirros, networks: [network: private], user_data_format: SOFTWARE_CONFIG}
    b: {type: OS::Nova::Server, properties: *server}
    join:
      type: OS::Heat::SoftwareConfig
      properties: {group: script, config: join, outputs: [name: rank, {name: trouble, error_output: true}]}
    all:
      type: OS::Heat::SoftwareDeploymentGroup
      properties:
        servers: {first: {get_resource: a}}
        config: {get_resource: join}
        input_values: {cluster: blue}
  outputs:
    ranks: {value: {get_attr: [all, rank]}}
    stdouts: {value: {get_attr: [all, deploy_stdouts]}}
    codes: {value: {get_attr: [all, deploy_status_codes]}}
steps:
  - {do: create, until: all}
  - {do: signal, resource: all/first, body: {rank: 1, deploy_stdout: joined, deploy_status_code: 0}}
  - {do: update, set: {resources.all.properties.servers.second: {get_resource: b}}, until: all}
  - {do: signal, resource: all/second, body: {rank: 2, trouble: split brain}, fails: true}
  - do: update
    until: all
    why: Heat shows the guest the failed deployment too, until the new one is complete.
    unlike_heat:
      metadata.b.deployments:
        - group: script
          config: join
          inputs: {cluster: blue, deploy_server_id: <b#1>, deploy_action: CREATE, deploy_signal_transport: CFN_SIGNAL}
          outputs: [rank, trouble]
  - {do: signal, resource: all/second, body: {rank: 2}}
  - {do: update, remove: [resources.all.properties.servers.first]}
  - do: delete
