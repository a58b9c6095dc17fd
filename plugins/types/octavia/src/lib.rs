//! Octavia's collections.

use cresset_sdk::prelude::*;

const OCTAVIA: Kind =
    Kind::service("load-balancer").vendor("Octavia").enveloped().name_filter("name");

/// What a load balancer and its parts share. Each change locks the whole load balancer.
const PART: Kind = OCTAVIA
    .marker(Marker::Tag("tags"))
    .marker_query(&[("tags", "{marker}")])
    .unordered(&["tags", "allowed_cidrs", "sni_container_refs"])
    .status_field("/provisioning_status")
    .ready(&["ACTIVE"])
    .failed(&["ERROR"])
    .busy(&["is immutable", "Invalid state PENDING"]);

/// Load balancers.
pub const LOAD_BALANCER: Kind = PART
    .kind("loadbalancer", "/lbaas/loadbalancers")
    .one_change_at_a_time()
    .constraint(Constraint::new("octavia.loadbalancer").noun("load balancer"));
/// The ports that load balancers listen on.
pub const LISTENER: Kind = PART
    .kind("listener", "/lbaas/listeners")
    .behind(&LOAD_BALANCER, "/loadbalancers/0/id")
    .constraint(Constraint::new("octavia.listener"));
/// Pools of back ends.
pub const POOL: Kind = PART
    .kind("pool", "/lbaas/pools")
    .behind(&LOAD_BALANCER, "/loadbalancers/0/id")
    .constraint(Constraint::new("octavia.pool"));
/// The back ends.
pub const MEMBER: Kind = POOL.child("member", "/members").unique(&["address", "protocol_port"]);
/// The checks of a pool's back ends. A pool has one at most.
pub const HEALTH_MONITOR: Kind = PART
    .kind("healthmonitor", "/lbaas/healthmonitors")
    .behind(&POOL, "/pools/0/id")
    .unique(&["pool_id"]);
/// What a listener does with the requests that match.
pub const L7_POLICY: Kind = PART
    .kind("l7policy", "/lbaas/l7policies")
    .behind(&LISTENER, "/listener_id")
    .constraint(Constraint::new("octavia.l7policy").noun("L7 policy"));
/// What a request must match.
pub const L7_RULE: Kind = L7_POLICY.child("rule", "/rules");

/// What the operator offers to all projects.
const OFFER: Kind = OCTAVIA.marker(Marker::Text("description")).deleted_at_once();

/// The sizes and shapes of load balancer.
pub const FLAVOR: Kind = OFFER
    .kind("flavor", "/lbaas/flavors")
    .unique(&["name"])
    .constraint(Constraint::new("octavia.flavor"));
/// What a flavor means to a provider.
pub const FLAVOR_PROFILE: Kind = OFFER
    .kind("flavorprofile", "/lbaas/flavorprofiles")
    .marker(Marker::Text("name"))
    .constraint(Constraint::new("octavia.flavorprofile").noun("flavor profile"));
/// The places for a load balancer.
pub const AVAILABILITY_ZONE: Kind = OFFER
    .kind("availability_zone", "/lbaas/availabilityzones")
    .list_key("availability_zones")
    .id_field("name")
    .unique(&["name"])
    .constraint(Constraint::new("octavia.availabilityzone").noun("availability zone"));
/// What such a place means to a provider.
pub const AVAILABILITY_ZONE_PROFILE: Kind = OFFER
    .kind("availability_zone_profile", "/lbaas/availabilityzoneprofiles")
    .list_key("availability_zone_profiles")
    .marker(Marker::Text("name"))
    .constraint(
        Constraint::new("octavia.availabilityzoneprofile").noun("availability zone profile"),
    );

/// The verdict on a profile. Octavia only renames one that is in use by an object of another kind,
/// which has its id in a field.
pub fn plan_profile<T: Rest>(
    profile: &T,
    plan: &Plan,
    (users, field): (&Kind, &str),
) -> Result<Verdict> {
    let verdict = rest::plan(profile, plan)?;
    let Some(changed) = plan.changed().into_iter().find(|name| *name != "name") else {
        return Ok(verdict);
    };
    let id = context::physical_id().unwrap_or_default();
    if !users.list(&[])?.iter().any(|user| user[field] == id) {
        return Ok(verdict);
    }
    let reason = "Octavia does not change a profile that is in use";
    Ok(verdict.or_worse(Verdict::new(Change::Replace).property(changed).reason(reason)))
}

/// What is spoken to a listener, or to the members of a pool.
#[derive(Choice)]
#[property(rename_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs)]
pub enum Protocol {
    Tcp,
    Http,
    Https,
    TerminatedHttps,
    Proxy,
    Udp,
}
