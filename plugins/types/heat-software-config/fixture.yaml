cases:
  - properties: {group: script, config: echo one, inputs: [name: colour], outputs: [name: result]}
    updates:
      - {config: echo two}
