cases:
  - properties: { external_gateway_info: { network: public }, tags: [a] }
    updates:
      - { name: two, external_gateway_info: null, tags: [b] }
untested:
  network /routers power other_projects: only for an administrator
  network GET /routers/{own:router|ref}/l3-agents: only for an administrator
  network POST /agents/{ref}/l3-routers: only for an administrator
  network DELETE /agents/*/l3-routers/{own:router}: only for an administrator
  network GET /ports: only to name the ports that block a delete
  network GET /subnets: only for an administrator, who may choose the gateway's address
  network GET /subnets/{ref}: only for an administrator, who may choose the gateway's address
