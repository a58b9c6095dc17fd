cases:
  - properties: {hours: 1}
