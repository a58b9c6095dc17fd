//! The addresses of the ports that were made for a server: letting go of some, taking
//! them back, and leaving a subnet that is to be deleted.
//!
//! Other resources are built from these addresses. So a port that comes back, as in a
//! rollback, asks for the ones that it had.

use cresset_sdk::prelude::*;
use neutron::range::{Range, is_v4};
use neutron::{PORT, SUBNET, addresses};

use super::plug::{Nic, Plug};
use super::ports;

/// Private data: the plugs whose ports were deleted last.
const UNPLUGGED: &str = "unplugged";
/// How many of those are remembered.
const REMEMBERED: usize = 32;

/// Notes the addresses of a port that is about to be deleted.
pub(super) fn remember(plug: &Plug, port: &Value) -> Result<()> {
    let mut unplugged: Vec<Plug> = context::data(UNPLUGGED)?;
    unplugged.retain(|other| other.port != plug.port);
    unplugged.insert(0, Plug { former: plug.addresses(port), ..plug.clone() });
    unplugged.truncate(REMEMBERED);
    context::set_data(UNPLUGGED, unplugged.to_value())
}

/// The addresses that the last port for such an entry had, unless one of `plugs` is back at them.
pub(super) fn recall(nic: &Nic, plugs: &[Plug]) -> Result<Vec<Value>> {
    let unplugged: Vec<Plug> = context::data(UNPLUGGED)?;
    let is_free = |old: &Plug| plugs.iter().all(|plug| plug.former != old.former);
    let found = unplugged.into_iter().find(|old| old.nic == *nic && is_free(old));
    Ok(found.map(|old| old.former).unwrap_or_default())
}

/// Whether a fixed IP is in a subnet that the update is going to delete.
pub(super) fn is_departing(ip: &Value) -> bool {
    claims::departing().iter().any(|id| ip["subnet_id"] == *id)
}

/// The subnets of a network that outlast the update.
fn staying_subnets(network: &str) -> Result<Vec<Value>> {
    let mut subnets = SUBNET.list(&[("network_id", network)])?;
    subnets.retain(|subnet| !is_departing(&json!({"subnet_id": subnet["id"]})));
    Ok(subnets)
}

/// Those of these fixed IPs that the network can still give, perhaps from a new subnet.
pub(super) fn still_possible(network: &str, ips: &[Value]) -> Result<Vec<Value>> {
    let subnets = if ips.is_empty() { Vec::new() } else { staying_subnets(network)? };
    Ok(ips.iter().filter_map(|ip| placed(ip.text("ip_address"), &subnets)).collect())
}

fn placed(address: &str, subnets: &[Value]) -> Option<Value> {
    let has =
        |subnet: &&Value| Range::parse(subnet.text("cidr")).is_some_and(|it| it.contains(address));
    let subnet = subnets.iter().find(has)?;
    Some(json!({"subnet_id": subnet["id"], "ip_address": address}))
}

/// Gives a port back what it let go of, and moves it off the subnets that are to be deleted.
/// Says whether there was anything to do.
pub(super) fn settle(plug: &mut Plug, old: &Nic, port: &Value) -> Result<bool> {
    let (mut kept, mut lost) = (port.items("fixed_ips").to_vec(), plug.addresses(port));
    kept.retain(|ip| lost.contains(ip) && !is_departing(ip));
    lost.retain(|ip| !kept.contains(ip));
    if lost.is_empty() {
        plug.owed.clear();
        return Ok(false);
    }
    let subnets = staying_subnets(port.text("network_id"))?;
    let assign = |may_choose| {
        let wanted = successors(plug, &kept, &lost, &subnets, may_choose);
        addresses::assign(&PORT.at(&plug.port), &wanted)
    };
    // An address that it has let go of, and that its entry stops stating, is another's now.
    let is_given_up =
        old.fixed_ip.is_some() && plug.nic.fixed_ip.is_none() && !plug.owed.is_empty();
    let body = match assign(context::is_rolling_back() || !is_given_up) {
        Err(error) if ports::is_address_refused(&error) => assign(false)?,
        assigned => assigned?,
    };
    let now = body.items("fixed_ips");
    if plug.nic.subnet.as_ref().is_some_and(|id| now.iter().all(|ip| ip["subnet_id"] != *id)) {
        plug.nic.subnet = now.first().map(|ip| ip.text("subnet_id").to_owned());
    }
    (plug.former, plug.owed) = (lost, Vec::new());
    Ok(true)
}

/// The fixed IPs to ask for. With `may_choose`, they name the addresses that the port had
/// even where its entry does not.
fn successors(
    plug: &Plug,
    kept: &[Value],
    lost: &[Value],
    subnets: &[Value],
    may_choose: bool,
) -> Vec<Value> {
    let mut wanted = kept.to_vec();
    for address in lost.iter().map(|ip| ip.text("ip_address")) {
        let is_alike = |other: &str| is_v4(other) == is_v4(address);
        if plug.nic.fixed_ip.as_deref().is_some_and(is_alike) {
            wanted.push(json!({"ip_address": address}));
            continue;
        }
        let earlier = plug.former.iter().map(|ip| ip.text("ip_address")).filter(|it| is_alike(it));
        let mut known = [address].into_iter().chain(earlier).filter_map(|it| placed(it, subnets));
        let known = known.find(|ip| may_choose && !wanted.contains(ip));
        let has_one = kept.iter().any(|ip| is_alike(ip.text("ip_address")));
        let version = if is_v4(address) { 4 } else { 6 };
        let mut choices = Vec::from_iter(subnets.iter().filter(|it| it["ip_version"] == version));
        let is_named = |it: &&Value| {
            let names = [&plug.entry.subnet, &plug.nic.subnet].into_iter().flatten();
            names.into_iter().any(|name| it["name"] == *name || it["id"] == *name)
        };
        choices.sort_by_key(|subnet| !is_named(subnet));
        let any = choices.first().filter(|_| !has_one).map(|it| json!({"subnet_id": it["id"]}));
        wanted.extend(known.or(any));
    }
    wanted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ip(subnet: &str, address: &str) -> Value {
        json!({"subnet_id": subnet, "ip_address": address})
    }

    fn subnets() -> [Value; 3] {
        let subnet = |id, version, cidr| json!({"id": id, "ip_version": version, "cidr": cidr});
        [
            subnet("six", 6, "fd00::/64"),
            subnet("a", 4, "10.1.0.0/24"),
            subnet("b", 4, "10.2.0.0/24"),
        ]
    }

    #[test]
    fn a_lost_address_is_followed_by_one_of_its_own_version() {
        let (kept, lost) = ([ip("six", "fd00::4")], [ip("gone", "10.9.0.4")]);
        let wanted = successors(&Plug::default(), &kept, &lost, &subnets(), true);
        assert_eq!(wanted, [kept[0].clone(), json!({"subnet_id": "a"})]);
    }

    #[test]
    fn a_port_asks_for_an_address_that_it_had_unless_that_is_taken() {
        let plug = Plug { former: vec![ip("old", "10.2.0.7")], ..Plug::default() };
        let lost = [ip("gone", "10.9.0.4")];
        assert_eq!(successors(&plug, &[], &lost, &subnets(), true), [ip("b", "10.2.0.7")]);
        assert_eq!(successors(&plug, &[], &lost, &subnets(), false), [json!({"subnet_id": "a"})]);
    }

    #[test]
    fn an_address_that_the_entry_states_is_never_traded_for_another() {
        let nic = Nic { fixed_ip: Some("10.1.0.5".into()), ..Nic::default() };
        let (plug, lost) = (Plug { nic, ..Plug::default() }, [ip("a", "10.1.0.5")]);
        let wanted = successors(&plug, &[], &lost, &subnets(), false);
        assert_eq!(wanted, [json!({"ip_address": "10.1.0.5"})]);
    }
}
