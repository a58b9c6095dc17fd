about: A machine outside the cloud is given a component and structured configs, also by the old names.
watch_metadata: [machine]
template:
  heat_template_version: wallaby
  resources:
    machine: {type: OS::Heat::DeployedServer, properties: {name: $(run)-rack}}
    component:
      type: OS::Heat::SoftwareComponent
      properties:
        configs: [{tool: script, config: echo one}, {tool: script, config: echo paused, actions: [SUSPEND]}]
    settings: {type: OS::Heat::StructuredConfig, properties: {config: {shade: {get_input: colour}}}}
    first:
      type: OS::Heat::SoftwareDeployments
      properties:
        {name: a, servers: &servers {one: {get_resource: machine}}, config: {get_resource: component}, signal_transport: NO_SIGNAL}
    second:
      type: OS::Heat::StructuredDeploymentGroup
      properties:
        {name: b, servers: *servers, config: {get_resource: settings}, input_values: {colour: red}, signal_transport: NO_SIGNAL}
    third:
      type: OS::Heat::StructuredDeployments
      properties:
        {name: c, servers: *servers, config: {get_resource: settings}, input_values: {colour: green}, signal_transport: NO_SIGNAL}
  outputs:
    name: {value: {get_attr: [machine, name]}}
    collectors: {value: {get_attr: [machine, os_collect_config, collectors]}}
steps:
  - do: create
  - do: update
    set: {resources.second.properties.input_values.colour: blue}
  - do: delete
