//! `OS::Neutron::Segment`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{NETWORK, SEGMENT, wiring};

/// One stretch of a routed network.
#[derive(Properties)]
struct Segment {
    /// The name or id of the network.
    #[property(refers = NETWORK, field = "network_id")]
    network: String,
    /// How it is carried.
    #[property(one_of = ["local", "vlan", "vxlan", "gre", "geneve", "flat"])]
    network_type: String,
    /// For `flat` and `vlan`: the physical network.
    physical_network: Option<String>,
    /// The number of its VLAN or tunnel.
    #[property(range(min = 1))]
    segmentation_id: Option<i64>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
}

#[derive(Attributes)]
struct SegmentAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Segment {
    const NAME: &str = "OS::Neutron::Segment";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = SEGMENT;
    type Attributes = SegmentAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        match draft.get("network_type").as_str() {
            Some("flat") => draft.at_least_one(&["physical_network"])?,
            Some("vlan") => draft
                .at_least_one(&["physical_network"])
                .and(draft.at_least_one(&["segmentation_id"]))?,
            _ => {}
        }
        wiring::validate(draft)
    }

    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        let network = rest::references::at(&NETWORK, draft, "network")?.unwrap_or_default();
        Ok(Vec::from_iter(wiring::claim(draft).map(|claim| claim.on(&network))))
    }
}
