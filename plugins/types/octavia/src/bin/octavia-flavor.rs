//! `OS::Octavia::Flavor`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use octavia_types::{FLAVOR, FLAVOR_PROFILE};

/// A size and shape that any project can choose for a load balancer.
#[derive(Properties)]
struct Flavor {
    /// The name or id of the profile that says what it means.
    #[property(refers = FLAVOR_PROFILE, field = "flavor_profile_id")]
    flavor_profile: String,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(default = "", update_allowed)]
    description: String,
    /// Whether new load balancers can have it.
    #[property(default = true, update_allowed)]
    enabled: bool,
}

#[derive(Attributes)]
struct FlavorAttributes {
    /// The id of its profile.
    flavor_profile_id: String,
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Flavor {
    const NAME: &str = "OS::Octavia::Flavor";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = FLAVOR;
    type Attributes = FlavorAttributes;
}
