starts:
  - {role: router, weight: 2, properties: {external_gateway_info: {network: public}}}
  - role: bare-router
    changes:
      - {external_gateway_info: {network: public}}
      - {external_gateway_info: null}
changes:
  - {name: one, tags: [a]}
  - {name: null, tags: null}
by_hand:
  - name: add a tag
    send: {service: network, method: PUT, path: "/routers/{id}/tags/by-hand"}
  - name: set a gateway
    send:
      service: network
      method: PUT
      path: /routers/{id}
      body: {router: {external_gateway_info: {network_id: "{public}"}}}
  - name: clear the gateway
    needs: external_gateway_info
    send: {service: network, method: PUT, path: "/routers/{id}", body: {router: {external_gateway_info: {}}}}
  - name: delete
    destroys: true
    send: {service: network, method: DELETE, path: "/routers/{id}"}
