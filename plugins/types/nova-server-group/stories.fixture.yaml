starts:
  - {role: server-group, properties: {policies: [affinity]}}
changes:
  - {policies: [soft-anti-affinity]}
