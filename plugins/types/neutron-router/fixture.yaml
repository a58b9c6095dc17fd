cases:
  - properties: { external_gateway_info: { network: public }, tags: [a] }
    updates:
      - { name: two, external_gateway_info: null, tags: [b] }
