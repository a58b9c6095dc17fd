starts:
  - {role: container, weight: 2}
changes:
  - {name: "box-{n}"}
  - {X-Container-Read: ".r:*"}
  - {X-Container-Meta: {tier: gold}}
  - {X-Container-Meta: null, X-Container-Read: null}
by_hand:
  - name: open to all
    send: {service: object-store, method: POST, path: "/{id}", headers: {X-Container-Read: ".r:*,.rlistings"}}
  - name: delete
    destroys: true
    send: {service: object-store, method: DELETE, path: "/{id}"}
