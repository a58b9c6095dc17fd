//! `OS::Neutron::QoSMinimumBandwidthRule`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::QOS_POLICY;

/// The bandwidth that each port is sure of.
#[derive(Properties)]
struct QosMinimumBandwidthRule {
    /// The name or id of the policy.
    #[property(refers = QOS_POLICY, parent)]
    policy: String,
    /// That bandwidth, in kilobits a second.
    #[property(range(min = 0), update_allowed)]
    min_kbps: i64,
    /// Which traffic it is for, as the server sees it. A policy has one such rule for each.
    #[property(default = "egress", one_of = ["egress", "ingress"], update_allowed)]
    direction: String,
    /// Has no effect: a rule belongs to its policy.
    #[property(local)]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct QosMinimumBandwidthRuleAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for QosMinimumBandwidthRule {
    const NAME: &str = "OS::Neutron::QoSMinimumBandwidthRule";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = QOS_POLICY
        .child("minimum_bandwidth_rule", "/minimum_bandwidth_rules")
        .extension("qos-bw-minimum-ingress")
        .natural_key(&["direction"]);
    type Attributes = QosMinimumBandwidthRuleAttributes;
}
