//! `OS::Octavia::PoolMember`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::SUBNET;
use octavia_types::{MEMBER, POOL};

/// One back end of a load balancer's pool.
#[derive(Properties)]
struct PoolMember {
    /// The name or id of the pool.
    #[property(refers = POOL, parent)]
    pool: String,
    /// Its IP address.
    #[property(custom = "ip_addr")]
    address: String,
    /// The port that it serves on.
    #[property(range(min = 1, max = 65535))]
    protocol_port: u32,
    /// The name or id of the subnet through which it is reached. Default: the load balancer's.
    #[property(refers = SUBNET, field = "subnet_id")]
    subnet: Option<String>,
    /// Its share of the traffic. With 0 it gets no new connections.
    #[property(default = 1, range(min = 0, max = 256), update_allowed)]
    weight: u32,
    /// Whether it gets traffic.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// The address for health checks, if another.
    #[property(custom = "ip_addr")]
    monitor_address: Option<String>,
    /// The port for health checks, if another.
    #[property(range(min = 1, max = 65535))]
    monitor_port: Option<u32>,
    /// Its tags.
    #[property(type = "list", update_allowed)]
    tags: Vec<String>,
}

#[derive(Attributes)]
struct MemberAttributes {
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for PoolMember {
    const NAME: &str = "OS::Octavia::PoolMember";
    const KIND: Kind = MEMBER;
    type Attributes = MemberAttributes;
}
