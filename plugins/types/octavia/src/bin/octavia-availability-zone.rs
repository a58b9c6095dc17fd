//! `OS::Octavia::AvailabilityZone`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use octavia_types::{AVAILABILITY_ZONE, AVAILABILITY_ZONE_PROFILE};

/// A place that any project can choose for a load balancer.
#[derive(Properties)]
struct AvailabilityZone {
    /// The name or id of the profile that says what it means.
    #[property(refers = AVAILABILITY_ZONE_PROFILE, field = "availability_zone_profile_id")]
    availability_zone_profile: String,
    /// Its name. Default: one made from the stack's and the resource's. Octavia cannot change it, so a new one replaces the zone.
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
struct AvailabilityZoneAttributes {
    /// The id of its profile.
    availability_zone_profile_id: String,
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for AvailabilityZone {
    const NAME: &str = "OS::Octavia::AvailabilityZone";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = AVAILABILITY_ZONE;
    const NAMED_BY: &str = "name";
    type Attributes = AvailabilityZoneAttributes;

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let is_same = context::physical_id().is_some_and(|name| plan.new.get("name") == &name);
        let renamed = if is_same { Change::Unchanged } else { Change::Replace };
        Ok(rest::plan(self, plan)?.or_worse(plan.if_changed(&["name"], renamed)))
    }
}
