heat_template_version: wallaby
resources:
  a: {type: OS::Heat::Value, properties: {value: {get_attr: [b, value]}}}
  b: {type: OS::Heat::Value, properties: {value: {get_attr: [c, value]}}}
  c: {type: OS::Heat::None, depends_on: a}
