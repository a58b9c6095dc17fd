about: Deployments run at the actions that they list, a structured one has its inputs filled in, and one input forces a replacement.
watch_metadata: [web]
template:
  heat_template_version: wallaby
  parameters:
    name: {type: string, default: shop}
    port: {type: number, default: 80}
  resources:
    web:
      type: OS::Nova::Server
      metadata: {role: web}
      properties: {flavor: m1.tiny, image: cirros, networks: [network: private], user_data_format: SOFTWARE_CONFIG}
    site:
      type: OS::Heat::StructuredConfig
      properties:
        group: os-apply-config
        inputs:
          - {name: name, replace_on_change: true}
          - {name: workers, type: Number, default: "4"}
          - {name: hosts, type: CommaDelimitedList, default: [a, b]}
        config: {site: {name: {get_input: name}, listen: [get_input: port], workers: {get_input: workers}, other: {get_input: nothing}}}
    configure:
      type: OS::Heat::StructuredDeployment
      properties:
        name: 10-configure
        server: {get_resource: web}
        config: {get_resource: site}
        input_values: {name: {get_param: name}, port: {get_param: port}}
        actions: [CREATE, UPDATE, SUSPEND, RESUME]
        signal_transport: NO_SIGNAL
    drain: {type: OS::Heat::SoftwareConfig, properties: {group: script, config: drain}}
    leave:
      type: OS::Heat::SoftwareDeployment
      properties: {name: 90-leave, server: {get_resource: web}, config: {get_resource: drain}, actions: [DELETE]}
  outputs:
    config: {value: {get_attr: [site, config]}}
    stdout: {value: {get_attr: [configure, deploy_stdout]}}
    unknown: {value: {get_attr: [configure, nothing]}}
steps:
  - do: create
  - {do: patch, parameters: {port: 8080}}
  - {do: patch, parameters: {name: blog}}
  - do: suspend
  - do: resume
  - {do: delete, until: leave}
  - {do: signal, resource: leave, body: {deploy_status_code: 0}}
  - {do: delete, fails: true, why: It is gone already.}
