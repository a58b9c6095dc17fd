cases:
  - properties: { name: one, tags: [a] }
    updates:
      - { name: two, admin_state_up: false, tags: [b, c] }
      - { name: null, tags: null }
untested:
  network /networks power other_projects: only for an administrator
  network GET /networks/{own:network|ref}/dhcp-agents: only for an administrator
  network POST /agents/{ref}/dhcp-networks: only for an administrator
  network DELETE /agents/*/dhcp-networks/{own:network}: only for an administrator
  network GET /segments: the simulator has no routed networks
  network GET /qos/policies: the simulator has no QoS
  network GET /qos/policies/{ref}: the simulator has no QoS
  network GET /ports: only to name the ports that block a delete
