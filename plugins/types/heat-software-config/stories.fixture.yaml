starts:
  - {role: config, properties: {group: script, config: echo one, inputs: [name: colour]}}
changes:
  - {config: echo two}
