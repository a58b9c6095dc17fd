# A mock stands in for the service: it keeps whatever is sent to /records.
mocks:
  example-dns: {}
cases:
  - properties: {name: www.example.org, content: 192.0.2.10}
    updates:
      - {content: 192.0.2.11, ttl: 60}
      - {type: AAAA, content: "2001:db8::1"}
