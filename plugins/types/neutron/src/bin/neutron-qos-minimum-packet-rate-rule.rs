//! `OS::Neutron::QoSMinimumPacketRateRule`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::QOS_POLICY;

/// The rate of packets that each port is sure of.
#[derive(Properties)]
struct QosMinimumPacketRateRule {
    /// The name or id of the policy.
    #[property(refers = QOS_POLICY, parent)]
    policy: String,
    /// That rate, in thousands a second.
    #[property(range(min = 0), update_allowed)]
    min_kpps: i64,
    /// Which traffic it is for, as the server sees it. A policy has one such rule for each.
    #[property(default = "egress", one_of = ["any", "egress", "ingress"], update_allowed)]
    direction: String,
    /// Has no effect: a rule belongs to its policy.
    #[property(local)]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct QosMinimumPacketRateRuleAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for QosMinimumPacketRateRule {
    const NAME: &str = "OS::Neutron::QoSMinimumPacketRateRule";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = QOS_POLICY
        .child("minimum_packet_rate_rule", "/minimum_packet_rate_rules")
        .extension("qos-pps-minimum")
        .natural_key(&["direction"]);
    type Attributes = QosMinimumPacketRateRuleAttributes;
}
