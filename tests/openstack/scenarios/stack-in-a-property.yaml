about: An OS::Heat::Stack in the same region takes parameters and gives outputs.
shallow: true
template:
  heat_template_version: wallaby
  resources:
    inner:
      type: OS::Heat::Stack
      properties:
        template: |
          heat_template_version: wallaby
          parameters: {word: {type: string}}
          resources: {value: {type: OS::Heat::Value, properties: {value: {get_param: word}}}}
          outputs: {word: {value: {get_attr: [value, value]}}}
        parameters: {word: one}
  outputs:
    all: {value: {get_attr: [inner, outputs]}}
    word: {value: {get_attr: [inner, outputs, word]}}
steps:
  - do: create
  - do: update
    set: {resources.inner.properties.parameters.word: two}
  - do: suspend
  - do: resume
  - do: update
    fails: true
    set: {resources.inner.properties.context: {region_name: nowhere}}
  - do: delete
