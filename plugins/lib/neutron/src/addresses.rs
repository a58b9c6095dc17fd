//! Changes the addresses of a port that floating IPs may lead to.
//!
//! Neutron refuses a list of addresses that does not name the one that a floating IP leads to.
//! So the port gets the new address first, the floating IP moves over, and the old one goes.

use cresset_sdk::prelude::*;

use crate::range::{self, canonical};
use crate::{FLOATING_IP, floating};

/// What [`assign`] needs, besides the rights to read and change the port.
pub const RIGHTS: Capability =
    Capability::all(&[FLOATING_IP.allow_list(), FLOATING_IP.allow("PUT", "/{related:floatingip}")]);

/// How many times a floating IP is tried on a subnet whose router interface may still be coming.
const TRIES: u32 = 12;

/// Gives a port just these addresses, each as `subnet_id`, `ip_address` or both, and gives
/// its body. Where one names only a subnet, an address that the port has there stays.
pub fn assign(port: &Handle, wanted: &[Value]) -> Result<Value> {
    let body = port.read()?;
    let had = body.items("fixed_ips");
    let wanted = fill(wanted, had);
    if wanted.len() == had.len() && had.iter().all(|ip| has(&wanted, ip.text("ip_address"))) {
        return Ok(body);
    }
    let bound = FLOATING_IP.list(&[("port_id", port.id())])?;
    let targets = Vec::from_iter(bound.iter().map(|it| it.text("fixed_ip_address")));
    let is_stranded = |address: &str| targets.contains(&address) && !has(&wanted, address);
    let stranded = Vec::from_iter(had.iter().filter(|ip| is_stranded(ip.text("ip_address"))));
    let both = Vec::from_iter(wanted.iter().chain(stranded.iter().copied()).cloned());
    let body = port.update(json!({"fixed_ips": loosened(&both, had, &targets)}))?;
    if stranded.is_empty() {
        return Ok(body);
    }

    let had = body.items("fixed_ips");
    let kept = Vec::from_iter(had.iter().filter(|ip| !is_stranded(ip.text("ip_address"))).cloned());
    let addresses = Vec::from_iter(kept.iter().map(|ip| ip.text("ip_address")));
    let mut free = addresses.iter().filter(|it| range::is_v4(it) && !targets.contains(it));
    for floating_ip in bound.iter().filter(|it| is_stranded(it.text("fixed_ip_address"))) {
        let floating_ip = FLOATING_IP.of(floating_ip)?;
        match free.next() {
            Some(address) => rebind(&floating_ip, port.id(), address)?,
            None => floating::move_within(&floating_ip, port.id(), None)?,
        }
    }
    port.update(json!({"fixed_ips": kept}))
}

/// Takes some addresses from a port. With `stand_in`, one that a floating IP leads to gives way
/// to another in its subnet, so that the floating IP is still bound if the port is wanted again.
pub fn release(port: &Handle, is_released: impl Fn(&Value) -> bool, stand_in: bool) -> Result<()> {
    let body = port.read()?;
    let (released, kept): (Vec<_>, Vec<_>) =
        body.items("fixed_ips").iter().cloned().partition(is_released);
    let bound = if stand_in { FLOATING_IP.list(&[("port_id", port.id())])? } else { Vec::new() };
    let is_target = |ip: &&Value| bound.iter().any(|it| it["fixed_ip_address"] == ip["ip_address"]);
    let mut more = body.items("fixed_ips").to_vec();
    more.extend(released.iter().filter(is_target).map(|ip| json!({"subnet_id": ip["subnet_id"]})));
    if more.len() == body.items("fixed_ips").len() {
        return assign(port, &kept).map(drop);
    }
    let mut rest = match assign(port, &more) {
        Ok(body) => body.items("fixed_ips").to_vec(),
        // The subnet has no address to spare.
        Err(error) if error.status() == Some(409) => kept,
        Err(error) => return Err(error),
    };
    rest.retain(|ip| !released.contains(ip));
    assign(port, &rest).map(drop)
}

/// Completes each entry that names only a subnet with the first of these addresses that is
/// there and still unused.
pub fn fill(wanted: &[Value], preferred: &[Value]) -> Vec<Value> {
    let (mut filled, loose): (Vec<_>, Vec<_>) =
        wanted.iter().cloned().partition(|entry| !entry.text("ip_address").is_empty());
    for entry in loose {
        let fits = |ip: &&Value| {
            ip["subnet_id"] == entry["subnet_id"] && !has(&filled, ip.text("ip_address"))
        };
        filled.push(preferred.iter().find(fits).cloned().unwrap_or(entry));
    }
    filled
}

/// Whether one of the entries names this address.
pub fn has(entries: &[Value], address: &str) -> bool {
    entries.iter().any(|entry| canonical(entry.text("ip_address")) == canonical(address))
}

/// Names only the subnet wherever Neutron keeps the address anyway, since only the owner of
/// a shared network may name addresses on it.
fn loosened(wanted: &[Value], had: &[Value], targets: &[&str]) -> Vec<Value> {
    let loosen = |entry: &Value| {
        let count =
            |all: &[Value]| all.iter().filter(|ip| ip["subnet_id"] == entry["subnet_id"]).count();
        let stays = had.contains(entry) && count(had) == 1 && count(wanted) == 1;
        if stays && !targets.contains(&entry.text("ip_address")) {
            json!({"subnet_id": entry["subnet_id"]})
        } else {
            entry.clone()
        }
    };
    wanted.iter().map(loosen).collect()
}

fn rebind(floating_ip: &Handle, port: &str, address: &str) -> Result<()> {
    let point = || floating::move_within(floating_ip, port, Some(address));
    for attempt in 0..TRIES {
        // Neutron answers 404 while no router joins the subnet to the external network.
        if point().unless(ErrorKind::NotFound)?.is_some() {
            return Ok(());
        }
        context::progress(&format!("waiting for a route from {floating_ip} to port {port}"));
        cloud::pause(attempt)?;
    }
    point()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ip(subnet: &str, address: &str) -> Value {
        json!({"subnet_id": subnet, "ip_address": address})
    }

    #[test]
    fn an_entry_without_an_address_keeps_one_that_no_other_entry_names() {
        let had = [ip("a", "10.0.0.4"), ip("a", "10.0.0.5")];
        let (any, named) = (json!({"subnet_id": "a"}), json!({"ip_address": "10.0.0.4"}));
        let filled = fill(&[any.clone(), named.clone(), any.clone()], &had);
        assert_eq!(filled, [named, ip("a", "10.0.0.5"), any]);
    }

    #[test]
    fn an_address_that_stays_is_named_only_if_a_floating_ip_leads_to_it() {
        let had = [ip("a", "10.0.0.4"), ip("b", "10.1.0.4")];
        let sent = loosened(&had, &had, &["10.0.0.4"]);
        assert_eq!(sent, [ip("a", "10.0.0.4"), json!({"subnet_id": "b"})]);
    }
}
