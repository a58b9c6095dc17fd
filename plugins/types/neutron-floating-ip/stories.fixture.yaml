starts:
  - {role: address, weight: 3, properties: {floating_network: public}}
  - {role: address, weight: 3, properties: {floating_network: public, port_id: {$ref: port, sole: address}}}
changes:
  - {port_id: {$ref: port, sole: address}}
  - {port_id: null}
implied: {floating_subnet: public-subnet}
follows: {floating_ip_address: []}
by_hand:
  - name: unbind
    needs: port_id
    send: {service: network, method: PUT, path: "/floatingips/{id}", body: {floatingip: {port_id: null}}}
    undo: {service: network, method: PUT, path: "/floatingips/{id}", body: {floatingip: {port_id: "{port_id}"}}}
  - name: delete
    destroys: true
    send: {service: network, method: DELETE, path: "/floatingips/{id}"}
