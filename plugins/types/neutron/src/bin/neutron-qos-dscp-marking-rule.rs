//! `OS::Neutron::QoSDscpMarkingRule`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::QOS_POLICY;

/// Marks the packets that each port sends.
#[derive(Properties)]
struct QosDscpMarkingRule {
    /// The name or id of the policy.
    #[property(refers = QOS_POLICY, parent)]
    policy: String,
    /// The mark.
    #[property(one_of = [0, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40, 46, 48, 56])]
    #[property(update_allowed)]
    dscp_mark: i64,
    /// Has no effect: a rule belongs to its policy.
    #[property(local)]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct QosDscpMarkingRuleAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for QosDscpMarkingRule {
    const NAME: &str = "OS::Neutron::QoSDscpMarkingRule";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = QOS_POLICY
        .child("dscp_marking_rule", "/dscp_marking_rules")
        .extension("qos")
        .natural_key(&["dscp_mark"]);
    type Attributes = QosDscpMarkingRuleAttributes;

    /// A policy has one such rule, whatever its mark.
    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        let claim =
            |id: String| Claim::new(format!("neutron:dscp:{id}"), "").on(&id).whole().fixed();
        Ok(Vec::from_iter(rest::references::at(&QOS_POLICY, draft, "policy")?.map(claim)))
    }
}
