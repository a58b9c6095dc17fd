heat_template_version: wallaby
parameters:
  word: {type: string, default: one}
resources:
  inner:
    type: pair.yaml
    properties: {word: {get_param: word}}
  group:
    type: OS::Heat::ResourceGroup
    depends_on: inner
    properties:
      count: 1
      resource_def: {type: OS::Heat::Value, properties: {value: member-%index%}}
outputs:
  said: {value: {get_attr: [inner, said]}}
