starts:
  - role: network
changes:
  - {name: one}
  - {name: two, tags: [a, b]}
  - {name: null, tags: null}
by_hand:
  - name: add a tag
    send: {service: network, method: PUT, path: "/networks/{id}/tags/by-hand"}
  - name: rename
    send: {service: network, method: PUT, path: "/networks/{id}", body: {network: {name: other}}}
  - name: take down
    send: {service: network, method: PUT, path: "/networks/{id}", body: {network: {admin_state_up: false}}}
    undo: {service: network, method: PUT, path: "/networks/{id}", body: {network: {admin_state_up: true}}}
  - name: delete
    destroys: true
    send: {service: network, method: DELETE, path: "/networks/{id}"}
