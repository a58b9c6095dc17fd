cases:
  - properties: { policies: [affinity] }
    updates:
      - { policies: [anti-affinity], rules: { max_server_per_host: 2 } }
  - properties: { name: web }
untested:
  compute GET /os-server-groups/{related:group}: only for a named group whose answer was lost
  compute DELETE /os-server-groups/{related:group}: only for a named group whose answer was lost
