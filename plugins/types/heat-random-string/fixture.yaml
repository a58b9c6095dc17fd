cases:
  - properties: {length: 12}
    updates:
      - {salt: again}
