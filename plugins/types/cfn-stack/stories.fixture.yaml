forms:
  - name: plain
    output_prefix: Outputs.
    resource: {properties: {TemplateURL: $type, Parameters: $properties}}
