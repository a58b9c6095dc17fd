about: A group made in batches is suspended, resumed and checked, rolls back from a bad change, and changes its members' type.
files:
  node.yaml:
    heat_template_version: wallaby
    parameters:
      name: {type: string}
      fail: {type: boolean, default: false}
    resources:
      port: {type: OS::Neutron::Port, properties: {network: private, name: {get_param: name}}}
      health: {type: OS::Heat::TestResource, depends_on: port, properties: {fail: {get_param: fail}}}
    outputs:
      OS::stack_id: {value: {get_resource: port}}
template:
  heat_template_version: wallaby
  resources:
    nodes:
      type: OS::Heat::ResourceGroup
      update_policy:
        batch_create: {max_batch_size: 2, pause_time: 1}
        rolling_update: {max_batch_size: 1, min_in_service: 2}
      properties:
        count: 2
        resource_def: {type: node.yaml, properties: {name: $(run)-%index%}}
  outputs:
    refs: {value: {get_attr: [nodes, refs]}}
steps:
  - do: create
  - do: suspend
  - do: resume
  - do: check
  - do: update
    set: {resources.nodes.properties.resource_def.properties.fail: true}
    rollback: true
    fails: true
  - do: update
    set:
      resources.nodes.properties.resource_def:
        type: OS::Neutron::Port
        properties: {network: private, name: $(run)-plain-%index%}
  - do: delete
