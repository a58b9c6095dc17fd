cases:
  - properties:
      rules: [{ protocol: tcp, port_range_min: 22, port_range_max: 22 }]
    updates:
      - name: two
        rules:
          - { protocol: icmp, remote_mode: remote_group_id }
          - { direction: egress, protocol: udp, remote_ip_prefix: 10.0.0.0/8 }
      - { rules: null }
untested:
  network GET /ports: only to name the ports that block a delete
