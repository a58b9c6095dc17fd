heat_template_version: wallaby
description: A pair
parameter_groups:
  - {label: Words, parameters: [word]}
parameters:
  word: {type: string, default: one, label: Word, description: What to say}
  number: {type: number, default: 1, constraints: [range: {min: 0, max: 9}]}
  flag: {type: boolean, default: false}
  items: {type: comma_delimited_list, default: [a, b]}
  table: {type: json, default: {a: [1, null]}}
  password: {type: string, default: open sesame, hidden: true}
  fixed: {type: string, default: stone, immutable: true}
resources:
  first:
    type: OS::Heat::TestResource
    metadata: {role: {get_param: word}}
    properties: {value: {get_param: word}}
  second:
    type: OS::Heat::Value
    properties: {value: {get_attr: [first, output]}}
outputs:
  said: {description: The word, value: {get_attr: [second, value]}}
  table: {value: {get_param: table}}
