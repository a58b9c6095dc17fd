//! `OS::Neutron::MeteringLabel`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::METERING_LABEL;

/// A counter of the traffic through a project's routers. For administrators only.
#[derive(Properties)]
struct MeteringLabel {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(generated)]
    name: Option<String>,
    /// What it is for.
    description: Option<String>,
    /// Whether it counts every project's traffic.
    #[property(default = false)]
    shared: bool,
}

#[derive(Attributes)]
struct MeteringLabelAttributes {
    /// Its `description`.
    description: String,
    /// Its `name`.
    name: String,
    /// Its `shared`.
    #[attribute(type = "string")]
    shared: Value,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for MeteringLabel {
    const NAME: &str = "OS::Neutron::MeteringLabel";
    const KIND: Kind = METERING_LABEL;
    type Attributes = MeteringLabelAttributes;
}
