starts:
  - role: port
    weight: 5
    properties: {network: private}
    changes: &addresses
      - {fixed_ips: [subnet: private-subnet]}
      - {fixed_ips: [ip_address: "10.0.0.{n}"]}
      - {fixed_ips: null}
  - role: port
    weight: 3
    properties: {network: private, fixed_ips: [ip_address: "10.0.0.{n}"]}
    changes: *addresses
  - role: port
    properties:
      network: {$ref: interface, via: [subnet, network]}
      fixed_ips: [subnet: {$ref: interface, via: [subnet]}]
  - role: inner-port
    weight: 2
    properties: {network: {$ref: subnet, via: [network]}, fixed_ips: [subnet: {$ref: subnet}]}
changes:
  - {name: one}
  - {name: two, tags: [a, b]}
  - {name: null, tags: null}
  - {security_groups: [{$ref: firewall}]}
  - {security_groups: [{$ref: firewall}, default]}
  - {security_groups: null}
  - {allowed_address_pairs: [ip_address: 192.0.2.0/24]}
  - {mac_address: "fa:16:3e:00:00:{x}"}
by_hand:
  - name: add a tag
    send: {service: network, method: PUT, path: "/ports/{id}/tags/by-hand"}
  - name: rename
    send: {service: network, method: PUT, path: "/ports/{id}", body: {port: {name: other}}}
  - name: clear the security groups
    send: {service: network, method: PUT, path: "/ports/{id}", body: {port: {security_groups: []}}}
  - name: allow an address
    send:
      service: network
      method: PUT
      path: /ports/{id}
      body: {port: {allowed_address_pairs: [ip_address: 198.51.100.7]}}
  - name: delete
    destroys: true
    send: {service: network, method: DELETE, path: "/ports/{id}"}
