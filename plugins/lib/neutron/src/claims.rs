//! What has one holder at a time in Neutron, in the words that every type uses for it.
//!
//! The functions that read the cloud need [`RIGHTS`].

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

use crate::range::{self, Range};
use crate::{FLOATING_IP, PORT};

/// What its functions need.
pub const RIGHTS: Capability = Capability::all(&[PORT.allow_list(), FLOATING_IP.allow_list()]);

const BINDING: &str = "neutron:floating-ip:";
const TARGET: &str = "neutron:port-floating-ip:";

/// What stands for the resource in a claim's value: its physical id, or the id of the
/// incarnation while it has none.
pub fn holder() -> String {
    context::physical_id().unwrap_or_else(context::resource_id)
}

/// The key of an address on a network.
pub fn address_key(network: &str, address: &str) -> String {
    format!("neutron:address:{network}:{}", range::canonical(address))
}

/// An address on a network. One that is held is also [`on`](Claim::on) its subnet.
pub fn address(network: &str, address: &str, holder: &str) -> Claim {
    Claim::new(address_key(network, address), holder)
}

/// Each address in the body of a port.
pub fn addresses_of(port: &Value, holder: &str) -> Vec<Claim> {
    let claim = |ip: &Value| {
        address(port.text("network_id"), ip.text("ip_address"), holder).on(ip.text("subnet_id"))
    };
    port.items("fixed_ips").iter().map(claim).collect()
}

/// The address of a floating IP, which is all that one is, and which it keeps for life.
pub fn floating_address(network: &str, address: &str) -> Claim {
    Claim::new(address_key(network, address), "floating").whole().fixed()
}

/// The key of a MAC address on a network.
pub fn mac_key(network: &str, mac: &str) -> String {
    format!("neutron:mac:{network}:{}", mac.to_ascii_lowercase().replace('-', ":"))
}

/// The key of the device that uses a port.
pub fn device_key(port: &str) -> String {
    format!("neutron:port-device:{port}")
}

/// The key of the place that a floating IP points at.
pub fn binding_key(floating_ip: &str) -> String {
    format!("{BINDING}{floating_ip}")
}

/// The id of the floating IP in a [`binding_key`].
pub fn floating_ip_of(key: &str) -> Option<&str> {
    key.strip_prefix(BINDING)
}

/// Whether a key is one of those that [`binding`] gives for this floating IP and port.
pub fn is_of_binding(key: &str, floating_ip: &str, port: &str) -> bool {
    key == binding_key(floating_ip) || key.starts_with(&format!("{TARGET}{port}"))
}

/// A floating IP that points at a port, perhaps at a chosen address. Both are given by id,
/// and the floating IP is none if it is still to be made. It reads the port.
pub fn binding(floating_ip: Option<&str>, port: &str, address: Option<&str>) -> Result<Vec<Claim>> {
    let body = references::listed(&PORT, port)?;
    let usable = body.items("fixed_ips").iter().filter(|ip| range::is_v4(ip.text("ip_address")));
    let usable = Vec::from_iter(usable);
    let chosen = address.filter(|_| usable.len() > 1);
    let target = chosen.map_or_else(|| port.to_owned(), |address| format!("{port}/{address}"));

    let holder = floating_ip.map_or_else(context::resource_id, str::to_owned);
    let mut claims = vec![Claim::new(format!("{TARGET}{target}"), holder)];
    claims.extend(floating_ip.map(|id| Claim::new(binding_key(id), target)));
    let reached = usable.iter().find(|ip| chosen.is_none_or(|chosen| ip["ip_address"] == chosen));
    let placed = |claim: Claim| match reached {
        Some(ip) => claim.on(port).on(ip.text("subnet_id")),
        None => claim.on(port),
    };
    Ok(claims.into_iter().map(placed).collect())
}

/// Asks that the floating IP with this body point at nothing. Neutron refuses to take away
/// what a floating IP needs, so its holder must let go first, and binds it again at its turn.
pub fn unbound(floating_ip: &Value) -> Claim {
    Claim::new(binding_key(floating_ip.text("id")), "")
}

/// Asks that no floating IP lead through a router, or through it into one range.
pub fn unrouted(router: &str, range: Option<Range>) -> Result<Vec<Claim>> {
    let is_in_range = |floating_ip: &&Value| {
        range.is_none_or(|range| range.contains(floating_ip.text("fixed_ip_address")))
    };
    Ok(FLOATING_IP
        .list(&[("router_id", router)])?
        .iter()
        .filter(is_in_range)
        .map(unbound)
        .collect())
}

/// The router that has an address on a network, if one does.
pub fn router_at(network: &str, address: &str) -> Result<Option<String>> {
    let filter = format!("ip_address={}", range::canonical(address));
    let ports = PORT.list(&[("network_id", network), ("fixed_ips", &filter)])?;
    Ok(ports.iter().find(|port| is_routers(port)).map(|port| port.text("device_id").to_owned()))
}

/// Whether the port with this body is a router's.
pub fn is_routers(port: &Value) -> bool {
    let owners = ["network:router_", "network:ha_router_"];
    owners.iter().any(|owner| port.text("device_owner").starts_with(owner))
}

/// An address that is wanted. If another's router has it, the floating IPs that depend on
/// that come first, as they must make way before the router can.
pub fn wanted_address(network: &str, wanted: &str, holder: &str) -> Result<Vec<Claim>> {
    let mut claims = Vec::new();
    if let Some(router) = router_at(network, wanted)?.filter(|router| router != holder) {
        let mut bound = FLOATING_IP.list(&[("router_id", &router)])?;
        // A Neutron that does not show the port's network leaves every floating IP in doubt.
        bound.retain(|it| {
            let inside = it.text("/port_details/network_id");
            inside.is_empty() || inside == network || it["floating_network_id"] == network
        });
        claims.extend(bound.iter().map(unbound));
    }
    claims.push(address(network, wanted, holder));
    Ok(claims)
}

/// A range on a network, which no other subnet there may overlap.
pub fn range(network: &str, cidr: &str) -> Option<Claim> {
    // Subnets that wait for a delegated prefix all have the same stand-in.
    let range = Range::parse(cidr).filter(|range| range.to_string() != "::/64")?;
    let key = format!("neutron:range:{network}:{}*", range.bits());
    Some(Claim::new(key, range.to_string()).on(network).whole().fixed())
}
