cases:
  - properties: {group: script, config: {level: 1}, inputs: [name: colour], outputs: [name: result]}
    updates:
      - {config: {level: 2}}
