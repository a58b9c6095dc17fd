//! A router's gateway, which is the router's own to set or a resource's for that.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

use crate::ROUTER;

/// The field in a router.
pub const FIELD: &str = "external_gateway_info";
/// How long floating IPs that are on their way out may keep a router busy.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// The key of its claim.
pub fn key(router: &str) -> String {
    format!("neutron:router-gateway:{router}")
}

/// A gateway on a network.
pub fn claim(router: &str, network: &str) -> Claim {
    Claim::new(key(router), network)
}

/// The gateway that a router has, or null.
pub fn live(router: &str) -> Result<Value> {
    Ok(references::listed(&ROUTER, router)?.at(FIELD).clone())
}

/// What must make way before a router's gateway can be on this network, or on none. One that
/// is replaced for its health is taken off first, even if the network stays.
pub fn obstacles(router: &str, network: Option<&str>) -> Result<Vec<Claim>> {
    match live(router)?["network_id"].as_str() {
        Some(present) if Some(present) != network || context::health() != Health::Sound => {
            crate::claims::unrouted(router, None)
        }
        _ => Ok(Vec::new()),
    }
}

/// The request that sets a router's gateway.
pub fn request(router: &str, gateway: Value) -> Request {
    ROUTER.at(router).request(Method::Put, "").json(&ROUTER.wrap(json!({FIELD: gateway})))
}

/// Leaves a router without a gateway.
pub fn clear(router: &str) -> Result<()> {
    waiting::remove(request(router, json!({})), PATIENCE)
}
