about: Rules name their own group and another, displace the default egress rules, and bring them back.
template:
  heat_template_version: wallaby
  resources:
    web:
      type: OS::Neutron::SecurityGroup
      properties:
        rules:
          - {remote_mode: remote_group_id}
          - {protocol: icmp, port_range_min: 8, port_range_max: 0}
          - {protocol: tcp, port_range_min: 1, port_range_max: 65535, remote_ip_prefix: 10.1.2.3/8}
          - {protocol: 47, ethertype: IPv6, remote_ip_prefix: "::/0"}
    db:
      type: OS::Neutron::SecurityGroup
      properties:
        rules:
          - {direction: egress, protocol: udp, port_range_min: 53, port_range_max: 53}
          - {protocol: tcp, remote_mode: remote_group_id, remote_group_id: {get_resource: web}}
    back:
      type: OS::Neutron::SecurityGroupRule
      properties: {security_group: {get_resource: web}, remote_group: {get_resource: db}, protocol: udp}
steps:
  - do: create
  - do: update
    remove: [resources.db.properties.rules]
    set: {resources.web.properties.name: $(run)-web}
  - do: update
    set:
      resources.db.properties.rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22}
        - {direction: egress, ethertype: IPv4}
  - do: update
    set: {resources.db.properties.rules.0.remote_ip_prefix: 0.0.0.0/0}
  - do: delete
