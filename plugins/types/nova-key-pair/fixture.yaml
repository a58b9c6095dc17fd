cases:
  - properties:
      name: plugin-test
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB
    updates:
      - { name: plugin-test-renamed }
untested:
  identity GET /users: only for an administrator who names another user
  identity GET /users/{ref}: only for an administrator who names another user
  identity /users power identity: only for an administrator who names another user
  identity /users/{ref} power identity: only for an administrator who names another user
