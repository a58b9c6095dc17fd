starts:
  - {role: gateway, weight: 2, properties: {router_id: {$ref: bare-router, sole: gateway}, network: public}}
inline:
  - {owner: router_id, type: OS::Neutron::Router, property: external_gateway_info, value: {network: $network}}
by_hand:
  - name: clear
    send: {service: network, method: PUT, path: "/routers/{router_id}", body: {router: {external_gateway_info: {}}}}
