about: A chain gains a member, and answers for its members.
template:
  heat_template_version: wallaby
  resources:
    chain:
      type: OS::Heat::ResourceChain
      properties: {resources: [OS::Heat::Value, OS::Heat::Value], resource_properties: {value: same}}
  outputs:
    values: {value: {get_attr: [chain, value]}}
    by_name: {value: {get_attr: [chain, attributes, value]}}
    one: {value: {get_attr: [chain, resource.1.value]}}
steps:
  - do: create
  - do: update
    set: {resources.chain.properties.resources: [OS::Heat::Value, OS::Heat::Value, OS::Heat::Value]}
  - do: suspend
  - do: resume
  - do: delete
