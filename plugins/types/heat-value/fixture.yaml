cases:
  - properties: {value: 1, type: number}
    updates:
      - {value: two, type: string}
