//! The orderings that Neutron needs and templates do not state.

use cresset_sdk::prelude::*;

/// Every subnet provides it.
pub const ANY_SUBNET: &str = "neutron:subnet";
/// Provided by a subnet whose network is not plainly a resource of the stack.
const SUBNET_ELSEWHERE: &str = "neutron:subnet-elsewhere";
/// Every router interface provides it.
pub const ROUTER_INTERFACE: &str = "neutron:router-interface";
/// Whatever gives a router its gateway provides it.
pub const ROUTER_GATEWAY: &str = "neutron:router-gateway";

fn subnet_of(network: &str) -> String {
    format!("neutron:subnet-of:{network}")
}

/// The resource that one of these paths refers to.
fn sibling<'a>(draft: &'a Draft, paths: &[&str]) -> Option<&'a str> {
    paths.iter().find_map(|path| draft.sibling(path))
}

/// The labels of a subnet whose network is named at one of these paths.
pub fn subnet(draft: &Draft, network: &[&str]) -> Ordering {
    let mut ordering = Ordering::new();
    ordering.provide(ANY_SUBNET);
    ordering.provide(sibling(draft, network).map_or(SUBNET_ELSEWHERE.to_owned(), subnet_of));
    ordering
}

/// Waits for every subnet that may be on the network named at one of these
/// paths. Names cannot be looked up here, so a doubt counts as a match.
pub fn follow_subnets(ordering: &mut Ordering, draft: &Draft, network: &[&str]) {
    ordering.follow(SUBNET_ELSEWHERE);
    match sibling(draft, network) {
        Some(name) => ordering.follow(subnet_of(name)),
        None if network.iter().all(|path| draft.is_known(path)) => {}
        None => ordering.follow(ANY_SUBNET),
    }
}

/// Waits for the routes that a floating IP needs. Which router serves a port is
/// not known before it exists, so this is all of the stack's interfaces and gateways.
pub fn follow_routing(ordering: &mut Ordering) {
    ordering.follow(ROUTER_INTERFACE);
    ordering.follow(ROUTER_GATEWAY);
}

/// The label of whatever binds a floating IP to the port at this path. The port's server follows
/// it, and so lists the address.
pub fn binding_of(draft: &Draft, port: &str) -> Option<String> {
    let port = draft.sibling(port).or_else(|| draft.get(port).as_str())?;
    Some(format!("neutron:binding-of:{port}"))
}

/// The labels of a resource that binds a floating IP to the port at this path.
pub fn binder(draft: &Draft, port: &str) -> Ordering {
    let mut ordering = after_routing();
    if let Some(label) = binding_of(draft, port) {
        ordering.provide(label);
    }
    ordering
}

/// The labels of a resource that binds a floating IP.
pub fn after_routing() -> Ordering {
    let mut ordering = Ordering::new();
    follow_routing(&mut ordering);
    ordering
}
