cases:
  - properties: { policies: [affinity] }
    updates:
      - { policies: [anti-affinity], rules: { max_server_per_host: 2 } }
