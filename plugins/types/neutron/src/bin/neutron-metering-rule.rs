//! `OS::Neutron::MeteringRule`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{METERING_LABEL, METERING_RULE};

/// Says what a metering label counts. For administrators only.
#[derive(Properties)]
struct MeteringRule {
    /// The name or id of the label.
    #[property(refers = METERING_LABEL)]
    metering_label_id: String,
    /// The range at the other end of the traffic.
    remote_ip_prefix: String,
    /// Which way the traffic goes.
    #[property(default = "ingress", one_of = ["ingress", "egress"])]
    direction: String,
    /// That traffic is left out of the count.
    #[property(default = false)]
    excluded: bool,
}

#[derive(Attributes)]
struct MeteringRuleAttributes {
    /// Its `direction`.
    direction: String,
    /// Its `excluded`.
    #[attribute(type = "string")]
    excluded: Value,
    /// Its `metering_label_id`.
    metering_label_id: String,
    /// Its `remote_ip_prefix`.
    remote_ip_prefix: String,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for MeteringRule {
    const NAME: &str = "OS::Neutron::MeteringRule";
    const KIND: Kind = METERING_RULE;
    type Attributes = MeteringRuleAttributes;

    /// Neutron refuses a range that overlaps that of a like rule.
    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let label = rest::references::at(&METERING_LABEL, draft, "metering_label_id")?;
        let range = neutron::range::Range::parse(draft.get("remote_ip_prefix").text(""));
        let like = format!("{}:{}", draft.get("direction").text(""), draft.get("excluded"));
        let own = label.zip(range).map(|(label, range)| {
            Claim::new(format!("neutron:metering:{label}:{like}:{}*", range.bits()), "").fixed()
        });
        Ok(rest::claims::<Self>(draft, held)?.into_iter().chain(own).collect())
    }
}
