# What `cresset plugin test` creates, updates and deletes.
cases:
  - name: grow and relabel
    properties: {size: 1, label: first}
    updates:
      - {size: 2}
      - {label: second}
