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
/// The sizes and shapes of load balancer that the operator offers.
pub const FLAVOR: Kind =
    OCTAVIA.kind("flavor", "/lbaas/flavors").constraint(Constraint::new("octavia.flavor"));
/// The places that the operator offers.
pub const AVAILABILITY_ZONE: Kind = OCTAVIA
    .kind("availability_zone", "/lbaas/availabilityzones")
    .list_key("availability_zones")
    .id_field("name")
    .constraint(Constraint::new("octavia.availabilityzone").noun("availability zone"));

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
