heat_template_version: wallaby
description: A server with one deployment, which is never run.

parameters:
  transport: {type: string}
  signal_transport: {type: string}

resources:
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: {get_param: transport}
  config:
    type: OS::Heat::SoftwareConfig
    properties: {group: script, config: grüße, outputs: [name: answer]}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: config}
      signal_transport: {get_param: signal_transport}

outputs:
  answer: {value: {get_attr: [deployment, answer]}}
