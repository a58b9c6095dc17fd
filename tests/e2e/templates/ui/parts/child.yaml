heat_template_version: wallaby
parameters:
  color: {type: string, default: blue}
resources:
  value: {type: OS::Heat::Value, properties: {valeu: {get_param: color}}}
