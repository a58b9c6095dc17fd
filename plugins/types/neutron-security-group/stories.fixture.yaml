starts:
  - role: firewall
    weight: 3
    properties: {rules: [{protocol: tcp, port_range_min: "2{n}", port_range_max: "2{n}"}]}
  - {role: firewall, weight: 2}
changes:
  - {name: "web-{n}", description: the web}
  - {name: null, description: null}
  - {rules: [{protocol: icmp, remote_mode: remote_group_id}, {protocol: udp, remote_ip_prefix: 10.0.0.0/8}]}
  - {rules: [{protocol: tcp, port_range_min: "3{n}", port_range_max: "3{n}", description: admin}]}
  - {rules: [{direction: egress, protocol: udp, remote_ip_prefix: "10.{n}.0.0/16"}]}
  - {rules: null}
by_hand:
  - name: rename
    send: {service: network, method: PUT, path: "/security-groups/{id}", body: {security_group: {name: other}}}
  - name: open a port
    send:
      service: network
      method: POST
      path: /security-group-rules
      body:
        security_group_rule:
          {security_group_id: "{id}", direction: ingress, protocol: tcp, port_range_min: 23, port_range_max: 23}
  - name: open a port, with a description
    send:
      service: network
      method: POST
      path: /security-group-rules
      body: {security_group_rule: {security_group_id: "{id}", direction: ingress, protocol: udp, description: for now}}
