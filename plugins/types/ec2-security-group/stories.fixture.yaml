starts:
  - role: ec2-firewall
    properties:
      GroupDescription: web
      SecurityGroupIngress: [{IpProtocol: tcp, FromPort: "80", ToPort: "80", CidrIp: 0.0.0.0/0}]
changes:
  - {GroupDescription: mail}
  - {SecurityGroupIngress: [{IpProtocol: tcp, FromPort: "22", ToPort: "22", SourceSecurityGroupName: default}]}
  - {SecurityGroupEgress: [{IpProtocol: udp, FromPort: "53", ToPort: "53", CidrIp: 10.0.0.0/8}]}
  - {SecurityGroupEgress: null}
by_hand:
  - name: open a port
    send:
      service: network
      method: POST
      path: /security-group-rules
      body: {security_group_rule: {security_group_id: "{id}", direction: ingress, protocol: udp}}
