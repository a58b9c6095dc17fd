//! `OS::Neutron::TaaS::TapFlow`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{PORT, TAP_FLOW, TAP_SERVICE};

/// Copies a port's traffic to a tap service.
#[derive(Properties)]
struct TapFlow {
    /// The name or id of the service.
    #[property(refers = TAP_SERVICE, field = "tap_service_id")]
    tap_service: String,
    /// The name or id of the port.
    #[property(refers = PORT, field = "source_port")]
    port: String,
    /// Which of its traffic.
    #[property(default = "BOTH", one_of = ["IN", "OUT", "BOTH"])]
    direction: String,
    /// Only these VLANs, as `9,18-27`.
    #[property(pattern = "^([0-9]+(-[0-9]+)?)(,([0-9]+(-[0-9]+)?))*$", needs = "taas-vlan-filter")]
    vlan_filter: Option<String>,
    /// Its name.
    #[property(default = "", update_allowed)]
    name: String,
    /// What it is for.
    #[property(default = "", update_allowed)]
    description: String,
}

#[derive(Attributes)]
struct TapFlowAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for TapFlow {
    const NAME: &str = "OS::Neutron::TaaS::TapFlow";
    const KIND: Kind = TAP_FLOW;
    type Attributes = TapFlowAttributes;
}
