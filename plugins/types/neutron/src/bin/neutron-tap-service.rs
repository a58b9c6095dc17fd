//! `OS::Neutron::TaaS::TapService`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{PORT, TAP_SERVICE};

/// A port that gets copies of other ports' traffic.
#[derive(Properties)]
struct TapService {
    /// The name or id of the port.
    #[property(refers = PORT, field = "port_id")]
    port: String,
    /// Its name.
    #[property(default = "", update_allowed)]
    name: String,
    /// What it is for.
    #[property(default = "", update_allowed)]
    description: String,
}

#[derive(Attributes)]
struct TapServiceAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for TapService {
    const NAME: &str = "OS::Neutron::TaaS::TapService";
    const KIND: Kind = TAP_SERVICE;
    type Attributes = TapServiceAttributes;
}
