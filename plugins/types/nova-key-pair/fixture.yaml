cases:
  - properties:
      name: plugin-test
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB
    updates:
      - { name: plugin-test-renamed }
