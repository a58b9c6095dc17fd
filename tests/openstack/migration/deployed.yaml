heat_template_version: wallaby
description: A server and a deployment, which lists every word that it has been run with.

parameters:
  note: {type: string, default: first}
  image: {type: string, default: cirros}
  transport: {type: string, default: POLL_SERVER_CFN}
  signal: {type: string, default: NO_SIGNAL}

resources:
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.73.0.0/24}
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: m1.small
      networks: [subnet: {get_resource: subnet}]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: {get_param: transport}
  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [name: word]
      config: |
        #!/bin/sh
        echo "$word" >>/var/tmp/words
        xargs </var/tmp/words
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: config}
      signal_transport: {get_param: signal}
      input_values: {word: {get_param: note}}

outputs:
  words: {value: {get_attr: [deployment, deploy_stdout]}}
  note: {value: {get_param: note}}
