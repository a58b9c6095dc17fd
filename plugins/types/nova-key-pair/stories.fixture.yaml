starts:
  - role: key-pair
    properties:
      name: "team-{n}"
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB
changes:
  - {name: "crew-{n}"}
  - {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC}
reference: name
by_hand:
  - name: delete
    destroys: true
    send: {service: compute, method: DELETE, path: "/os-keypairs/{name}"}
