cases:
  - properties: {value: one}
    updates:
      - {value: two}
      - {value: three, update_replace: true}
