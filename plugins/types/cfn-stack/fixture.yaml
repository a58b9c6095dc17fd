cases:
  - files:
      child.template: |
        heat_template_version: wallaby
        parameters: {word: {type: string}}
        resources:
          value: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
        outputs:
          word: {value: {get_attr: [value, value]}}
    properties: {TemplateURL: child.template, Parameters: {word: one}}
    updates:
      - {Parameters: {word: two}}
