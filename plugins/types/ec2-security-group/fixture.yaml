cases:
  - properties:
      GroupDescription: web
      SecurityGroupIngress: [{ IpProtocol: tcp, FromPort: "80", ToPort: "80", CidrIp: 0.0.0.0/0 }]
    updates:
      - SecurityGroupIngress: [{ IpProtocol: tcp, FromPort: "22", ToPort: "22", SourceSecurityGroupName: default }]
        SecurityGroupEgress: [{ IpProtocol: udp, FromPort: "53", ToPort: "53", CidrIp: 10.0.0.0/8 }]
untested:
  network GET /ports: only to name the ports that block a delete
