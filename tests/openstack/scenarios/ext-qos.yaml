about: A network takes a QoS policy, whose four rules change in place. It is shared with a project.
admin: true
template:
  heat_template_version: wallaby
  resources:
    policy: {type: OS::Neutron::QoSPolicy}
    most: {type: OS::Neutron::QoSBandwidthLimitRule, properties: {policy: &policy {get_resource: policy}, max_kbps: 5000}}
    least: {type: OS::Neutron::QoSMinimumBandwidthRule, properties: {policy: *policy, min_kbps: 100}}
    packets: {type: OS::Neutron::QoSMinimumPacketRateRule, properties: {policy: *policy, min_kpps: 10}}
    mark: {type: OS::Neutron::QoSDscpMarkingRule, properties: {policy: *policy, dscp_mark: 8}}
    net: {type: OS::Neutron::Net, properties: {qos_policy: *policy}}
    lent:
      type: OS::Neutron::RBACPolicy
      properties: {object_type: network, object_id: {get_resource: net}, action: access_as_shared, target_tenant: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa1}
  outputs:
    policy: {value: {get_attr: [net, qos_policy_id]}}
steps:
  - do: create
  - do: update
    set:
      resources.most.properties.max_kbps: 6000
      resources.least.properties.min_kbps: 200
      resources.packets.properties.min_kpps: 20
      resources.mark.properties.dscp_mark: 16
      resources.lent.properties.target_tenant: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa2
  - do: check
  - do: delete
