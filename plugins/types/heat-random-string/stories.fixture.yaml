starts:
  - {role: text, properties: {length: 12}}
changes:
  - {salt: again}
  - {length: 16}
fresh: [value]
