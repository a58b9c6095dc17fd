# `cresset plugin test` runs against a mock, which keeps what it is sent and adds these fields.
mocks:
  example:
    fields:
      widget: {status: ACTIVE}
# What it creates, updates and deletes.
cases:
  - name: grow, rename and move
    properties: {size: 1, name: first}
    updates:
      - {size: 2, name: second}
      - {region: south}
