starts:
  - {role: interface, weight: 3, properties: {router: {$ref: router}, subnet: {$ref: subnet, sole: gateway}}}
by_hand:
  - name: remove
    send: {service: network, method: PUT, path: "/routers/{router}/remove_router_interface", body: {subnet_id: "{subnet}"}}
