heat_template_version: wallaby
resources:
  a:
    type: OS::Heat::Value
    properties:
      value:
        size: 3
