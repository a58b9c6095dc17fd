starts:
  - role: rule
    weight: 6
    properties: {security_group: {$ref: firewall}, protocol: tcp, port_range_min: "1{n}", port_range_max: "1{n}"}
changes:
  - {port_range_min: "4{n}", port_range_max: "4{n}"}
  - {remote_ip_prefix: 10.0.0.0/8}
  - {description: one}
  - {description: two}
inline:
  - owner: security_group
    type: OS::Neutron::SecurityGroup
    property: rules
    value:
      protocol: $protocol
      port_range_min: $port_range_min
      port_range_max: $port_range_max
      remote_ip_prefix: $remote_ip_prefix
      description: $description
by_hand:
  - name: delete
    destroys: true
    send: {service: network, method: DELETE, path: "/security-group-rules/{id}"}
