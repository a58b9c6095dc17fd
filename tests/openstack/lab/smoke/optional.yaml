heat_template_version: 2021-04-16
description: One resource from each of octavia, aodh, barbican, manila and designate.

resources:
  balancer:
    type: OS::Octavia::LoadBalancer
    properties:
      vip_subnet: private-subnet
  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: public
      port_id: {get_attr: [balancer, vip_port_id]}
  zone:
    type: OS::Designate::Zone
    properties:
      name: smoke.test.
      email: hostmaster@smoke.test
  record:
    type: OS::Designate::RecordSet
    properties:
      zone: {get_resource: zone}
      name: www.smoke.test.
      type: A
      records: [{get_attr: [address, floating_ip_address]}]
  secret:
    type: OS::Barbican::Secret
    properties:
      payload: nothing of value
      payload_content_type: text/plain
  share:
    type: OS::Manila::Share
    properties:
      share_protocol: NFS
      size: 1
      access_rules:
        - {access_type: ip, access_to: 10.0.0.0/24, access_level: rw}
  alarm:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      metric: cpu
      aggregation_method: mean
      comparison_operator: gt
      threshold: 80
      granularity: 300
      evaluation_periods: 1
      resource_type: instance
      query: '{"=": {"server_group": "smoke"}}'
