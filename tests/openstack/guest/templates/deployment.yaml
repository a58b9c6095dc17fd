heat_template_version: 2021-04-16

description: A deployment that runs at create, update and delete, and a report on the guest after it.

parameters:
  word: {type: string}
  outage_of: {type: string, default: "", description: The host whose restart an update waits for.}

resources:
  server:
    type: OS::Nova::Server
    properties:
      image: debian
      flavor: m1.small
      networks: [network: alt-private]
      user_data_format: SOFTWARE_CONFIG

  step_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: {get_file: step.sh}
      inputs: [name: word, name: outage_of]
      outputs: [name: history]
  step:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: step_config}
      actions: [CREATE, UPDATE, DELETE]
      input_values: {word: {get_param: word}, outage_of: {get_param: outage_of}}

  # Puppet gathers facts, and by default asks a metadata address for some. The report would show it.
  puppet_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: puppet
      config: notice('facts gathered')
  puppet:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_resource: server}, config: {get_resource: puppet_config}}

  report_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: {get_file: surroundings.py}
      inputs: [name: after]
  report:
    type: OS::Heat::SoftwareDeployment
    depends_on: puppet
    properties:
      server: {get_resource: server}
      config: {get_resource: report_config}
      input_values: {after: {get_attr: [step, history]}}

outputs:
  step:
    value:
      history: {get_attr: [step, history]}
      stdout: {get_attr: [step, deploy_stdout]}
      stderr: {get_attr: [step, deploy_stderr]}
      status: {get_attr: [step, deploy_status_code]}
  surroundings:
    value: {get_attr: [report, deploy_stdout]}
