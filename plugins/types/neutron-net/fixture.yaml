cases:
  - properties: { name: one, tags: [a] }
    updates:
      - { name: two, admin_state_up: false, tags: [b, c] }
      - { name: null, tags: null }
