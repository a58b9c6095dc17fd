cases:
  - resources:
      net: { type: OS::Neutron::Net }
    properties: { network: { get_resource: net }, cidr: 10.7.0.0/24, tags: [a] }
    updates:
      - { name: two, dns_nameservers: [10.7.0.53], tags: [b] }
      - { cidr: 10.8.0.0/24 }
