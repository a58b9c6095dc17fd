cases:
  - properties: {anything: 1}
    updates:
      - {anything: 2}
