//! The record of a server's addresses, from which its attributes are made.
//!
//! A floating IP is in it if the port's entry names it, or if it came with a port from outside
//! the stack. Those that the resources before the server bind are added as it is read. One that
//! is bound after the server's turn is never listed: it would shift the lists after the fact,
//! and the next update would rebuild or replace whatever is made from them.

use cresset_sdk::claims::Watchlist;
use cresset_sdk::prelude::*;
use neutron::{FLOATING_IP, NETWORK, PORT};

use super::plug::{Plug, plugs};
use crate::Server;
use crate::addresses::{self, Address};

/// Private data: the record.
const ADDRESSES: &str = "addresses";
/// With [`cloud::pause`] between them, these looks take about twenty seconds.
const LOOKS: u32 = 10;

/// The server's addresses when its interfaces last changed.
pub fn recorded_addresses() -> Result<Vec<Address>> {
    context::data(ADDRESSES)
}

/// The same, with what others have since made of the ports that the template names, and
/// of the networks' names. It asks nothing of Nova, whose view lags behind Neutron's.
pub fn current_addresses() -> Result<Vec<Address>> {
    let mut addresses = recorded_addresses()?;
    let plugs = plugs()?;
    let named = plugs.iter().filter(|plug| !plug.is_own()).map(|plug| ("id", plug.port.as_str()));
    addresses = addresses::following(&addresses, &with_ids(&PORT, named.collect())?);
    let used = addresses.iter().map(|address| ("id", address.network_id.as_str()));
    for network in with_ids(&NETWORK, used.collect())? {
        for address in addresses.iter_mut().filter(|it| network["id"] == it.network_id) {
            network.text("name").clone_into(&mut address.network_name);
        }
    }
    Ok(addresses)
}

/// Adds the floating IPs that the resources before the server have bound to its ports.
pub fn with_floating(mut addresses: Vec<Address>) -> Result<Vec<Address>> {
    let plugs = plugs()?;
    let watched = watch(&plugs)?;
    for plug in &plugs {
        for floating_ip in bound_earlier(&watched, &plug.port)? {
            addresses::add_floating(&mut addresses, &plug.port, &floating_ip);
        }
    }
    Ok(addresses)
}

fn watch(plugs: &[Plug]) -> Result<Watchlist> {
    let named = plugs.iter().filter(|plug| !plug.is_own()).map(|plug| plug.port.clone());
    claims::watch(&Vec::from_iter(named))
}

/// The addresses of the floating IPs that the resources before the server have bound to a port.
fn bound_earlier(watched: &Watchlist, port: &str) -> Result<Vec<String>> {
    let ids = watched.earlier(port).filter_map(neutron::claims::floating_ip_of);
    let mut bodies = with_ids(&FLOATING_IP, ids.map(|id| ("id", id)).collect())?;
    bodies.sort_by(|a, b| a.text("fixed_ip_address").cmp(b.text("fixed_ip_address")));
    Ok(bodies.iter().map(|body| body.text("floating_ip_address").to_owned()).collect())
}

fn with_ids(kind: &Kind, mut query: Vec<(&str, &str)>) -> Result<Vec<Value>> {
    query.dedup();
    if query.is_empty() { Ok(Vec::new()) } else { kind.list(&query) }
}

/// The ports of the resource's server, in any order. It asks nothing of Nova.
pub(super) fn attached_ports() -> Result<Vec<Value>> {
    context::physical_id().map_or(Ok(Vec::new()), |id| PORT.list(&[("device_id", &id)]))
}

/// The ports of a server, in the order of its interfaces.
pub(super) fn ports_of(server: &Server) -> Result<Vec<Value>> {
    let macs = addresses::macs(server.body());
    let mut ports = PORT.list(&[("device_id", server.id())])?;
    ports.sort_by_key(|port| {
        macs.iter().position(|mac| *mac == port.text("mac_address")).unwrap_or(usize::MAX)
    });
    Ok(ports)
}

/// Waits until Nova's view of the server's ports has caught up with Neutron's.
pub(super) fn await_nova(server: &mut Server, ports: &[Value]) -> Result<()> {
    for look in 0..LOOKS {
        let shown = addresses::macs(server.body());
        let is_attached = |mac: &&str| ports.iter().any(|port| port["mac_address"] == *mac);
        let is_shown = |port: &Value| {
            port.items("fixed_ips").is_empty() || shown.contains(&port.text("mac_address"))
        };
        if shown.iter().all(is_attached) && ports.iter().all(is_shown) {
            break;
        }
        if look == 0 {
            context::progress("waiting for Nova to show the server's addresses");
        }
        cloud::pause(look)?;
        server.refresh()?;
    }
    Ok(())
}

/// Notes the addresses of a server that has these ports.
pub(super) fn note(server: &mut Server, ports: &[Value], plugs: &[Plug]) -> Result<()> {
    await_nova(server, ports)?;
    let before = recorded_addresses()?;
    let position = |address: &Address| plugs.iter().position(|plug| plug.port == address.port);
    let mut now = Vec::new();
    for address in addresses::following(&addresses::of(server.body(), ports), ports) {
        if !address.is_floating() || belongs_in_record(&address, &before, plugs)? {
            now.push(address);
        }
    }
    // Nova lists a port that has come back after the others, and the attributes must not.
    if context::is_rolling_back() || !claims::at_stake().is_empty() {
        now.sort_by_key(|address| position(address).unwrap_or(usize::MAX));
    }
    context::set_data(ADDRESSES, now.to_value())
}

fn belongs_in_record(floating: &Address, before: &[Address], plugs: &[Plug]) -> Result<bool> {
    let Address { port, addr, .. } = floating;
    let plug = plugs.iter().find(|plug| plug.port == *port);
    if let Some(plug) = plug.filter(|plug| plug.is_own() || plug.nic.floating_ip.is_some()) {
        return Ok(plug.nic.floating_ip.is_some());
    }
    let recorded = Vec::from_iter(before.iter().filter(|it| it.port == *port));
    let watched = watch(plugs)?;
    let came_with_port = match recorded.is_empty() {
        true => !watched.is_own(port),
        false => recorded.iter().any(|it| it.addr == *addr),
    };
    Ok(came_with_port && !bound_earlier(&watched, port)?.contains(addr))
}
