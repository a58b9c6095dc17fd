# cresset plugin test --real-service powerdns
cases:
  - type: Example::PowerDNS::Zone
    properties: {name: one.example.}
    updates:
      - {kind: Master}
      - {name: two.example.}
  - type: Example::PowerDNS::Record
    resources:
      zone: {type: Example::PowerDNS::Zone, properties: {name: shop.example.}}
    properties: {zone: {get_resource: zone}, name: www.shop.example., records: [192.0.2.1]}
    updates:
      - {records: [192.0.2.2, 192.0.2.3], ttl: 60}
      - {type: AAAA, records: ["2001:db8::1"]}
      - {type: CNAME, records: [example.net.]}
