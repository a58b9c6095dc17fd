//! `OS::Neutron::VPNService`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{ROUTER, SUBNET, VPN_SERVICE, order};

/// A router's end of its VPN tunnels.
#[derive(Properties)]
struct VpnService {
    /// The name or id of the router.
    #[property(refers = ROUTER, field = "router_id")]
    router: Option<String>,
    /// The name or id of the subnet that the tunnels reach.
    #[property(refers = SUBNET, field = "subnet_id")]
    subnet: Option<String>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Whether its tunnels are up.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// The old name of `router`.
    #[property(custom = "neutron.router", hidden, local)]
    router_id: Option<String>,
    /// The old name of `subnet`.
    #[property(custom = "neutron.subnet", hidden, local)]
    subnet_id: Option<String>,
}

#[derive(Attributes)]
struct VpnServiceAttributes {
    /// Its status.
    #[attribute(live)]
    status: String,
    /// The id of its router.
    router_id: String,
    /// The id of its subnet.
    subnet_id: String,
    /// Its `admin_state_up`.
    #[attribute(type = "string")]
    admin_state_up: Value,
    /// Its `description`.
    description: String,
    /// Its `name`.
    name: String,
    /// The id of its project.
    tenant_id: String,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for VpnService {
    const NAME: &str = "OS::Neutron::VPNService";
    const KIND: Kind = VPN_SERVICE;
    type Attributes = VpnServiceAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        neutron::require_either_name(draft, "router")?;
        neutron::require_either_name(draft, "subnet")
    }

    /// The router must have its gateway, and an interface on the subnet.
    fn order(_: &Draft) -> Result<Ordering> {
        Ok(order::after_routing())
    }
}
