//! `OS::Neutron::QoSBandwidthLimitRule`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::QOS_POLICY;

/// The most bandwidth for each port.
#[derive(Properties)]
struct QosBandwidthLimitRule {
    /// The name or id of the policy.
    #[property(refers = QOS_POLICY, parent)]
    policy: String,
    /// The limit, in kilobits a second.
    #[property(range(min = 0), update_allowed)]
    max_kbps: i64,
    /// The most kilobits in a burst above that. With 0 the driver chooses.
    #[property(default = 0, range(min = 0), update_allowed)]
    max_burst_kbps: i64,
    /// Which traffic it is for, as the server sees it. A policy has one such rule for each.
    #[property(default = "egress", one_of = ["egress", "ingress"], update_allowed)]
    direction: String,
    /// Has no effect: a rule belongs to its policy.
    #[property(local)]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct QosBandwidthLimitRuleAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for QosBandwidthLimitRule {
    const NAME: &str = "OS::Neutron::QoSBandwidthLimitRule";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = QOS_POLICY
        .child("bandwidth_limit_rule", "/bandwidth_limit_rules")
        .extension("qos")
        .natural_key(&["direction"]);
    type Attributes = QosBandwidthLimitRuleAttributes;
}
