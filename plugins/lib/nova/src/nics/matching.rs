//! Which port answers to which entry of a template. Pure.

use std::net::IpAddr;

use cresset_sdk::prelude::*;

use super::plug::{Nic, Plug};

/// The fields that a port can do without again.
const UNDOABLE: [&str; 5] = [
    "admin_state_up",
    "allowed_address_pairs",
    "mac_address",
    "port_security_enabled",
    "qos_policy_id",
];

/// Whether a port is on the network, subnet and address that an entry asks for.
pub(super) fn fits(nic: &Nic, port: &Value) -> bool {
    let is = |wanted: &Option<String>, actual: &str| wanted.as_ref().is_none_or(|it| it == actual);
    let has_address = |ip: &Value| {
        let wanted = nic.fixed_ip.as_deref();
        is(&nic.subnet, ip.text("subnet_id"))
            && wanted.is_none_or(|wanted| same_address(wanted, ip.text("ip_address")))
    };
    if let Some(id) = &nic.port {
        return id == port.text("id");
    }
    let asks_for_address = nic.fixed_ip.is_some() || nic.subnet.is_some();
    is(&nic.network, port.text("network_id"))
        && (!asks_for_address
            || nic.has_no_addresses()
            || port.items("fixed_ips").iter().any(has_address))
}

fn same_address(one: &str, other: &str) -> bool {
    one == other || one.parse::<IpAddr>().is_ok_and(|one| other.parse() == Ok(one))
}

/// Whether an interface can stay plugged in, and stand for this entry from now on.
pub(super) fn can_stay(nic: &Nic, plug: &Plug, port: &Value) -> bool {
    let old = &plug.nic;
    if !fits(nic, port) {
        return false;
    }
    if nic.port.is_some() {
        // Detaching a port that Nova made would delete it.
        return nic.tag == old.tag || old.port.is_none();
    }
    // A port that was named belongs to someone else, who may be about to delete it.
    old.port.is_none()
        && nic.is_any() == old.is_any()
        && nic.tag == old.tag
        && (nic.fields == old.fields || can_change_fields(nic, old, port))
}

fn can_change_fields(nic: &Nic, old: &Nic, port: &Value) -> bool {
    let mac = nic.fields.at("mac_address").as_str();
    let has_mac = mac.is_none_or(|mac| mac.eq_ignore_ascii_case(port.text("mac_address")));
    let can_undo = |(name, value): (&String, &Value)| match name.as_str() {
        "binding:vnic_type" => value == "normal",
        name => UNDOABLE.contains(&name),
    };
    let mut old_fields = old.fields.as_object().into_iter().flatten();
    has_mac
        && nic.fields.at("fixed_ips") == old.fields.at("fixed_ips")
        && (!nic.fields.is_null() || old_fields.all(can_undo))
}

/// For each of `wanted` entries, which of `offered` things it gets, so that as
/// many as possible get one. `first_choice` pairs are kept wherever that allows.
pub(super) fn assign(
    wanted: usize,
    offered: usize,
    allowed: impl Fn(usize, usize) -> bool,
    first_choice: impl Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let mut holders: Vec<Option<usize>> = vec![None; offered];
    let mut waiting = Vec::new();
    for entry in 0..wanted {
        let free = holders.iter_mut().enumerate().filter(|(_, holder)| holder.is_none());
        match free.into_iter().find(|(it, _)| first_choice(entry, *it) && allowed(entry, *it)) {
            Some((_, holder)) => *holder = Some(entry),
            None => waiting.push(entry),
        }
    }
    for entry in waiting {
        take(entry, &allowed, &mut holders, &mut vec![false; offered]);
    }
    (0..wanted).map(|entry| holders.iter().position(|holder| *holder == Some(entry))).collect()
}

/// Finds the entry something that is free, or whose holder can move on. It
/// recurses at most once for each of a server's ports.
fn take(
    entry: usize,
    allowed: &impl Fn(usize, usize) -> bool,
    holders: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    let mut choices: Vec<usize> = (0..holders.len()).filter(|it| allowed(entry, *it)).collect();
    choices.sort_by_key(|it| holders[*it].is_some());
    for choice in choices {
        if !std::mem::replace(&mut tried[choice], true)
            && holders[choice].is_none_or(|holder| take(holder, allowed, holders, tried))
        {
            holders[choice] = Some(entry);
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nic(entry: Value) -> Nic {
        Nic::from_value(&entry).unwrap()
    }

    fn port(id: &str, address: &str) -> Value {
        let fixed_ips = [json!({"subnet_id": "sub", "ip_address": address})];
        json!({"id": id, "network_id": "net", "fixed_ips": fixed_ips, "mac_address": "aa"})
    }

    fn stays(old: Value, new: Value) -> bool {
        let plug = Plug::new("p", &nic(old.clone()), nic(old));
        can_stay(&nic(new), &plug, &port("p", "fd00::5"))
    }

    #[test]
    fn a_port_stays_under_any_true_description_of_it() {
        let old = json!({"network": "net"});
        assert!(stays(old.clone(), json!({"subnet": "sub"})));
        assert!(stays(old.clone(), json!({"port": "p"})));
        assert!(stays(old.clone(), json!({"network": "net", "fixed_ip": "FD00:0::5"})));
        assert!(!stays(old.clone(), json!({"network": "net", "fixed_ip": "fd00::6"})));
        assert!(!stays(old, json!({"network": "net", "tag": "storage"})));
    }

    #[test]
    fn a_named_port_does_not_stay_for_an_entry_that_names_only_its_network() {
        assert!(!stays(json!({"port": "p"}), json!({"network": "net"})));
    }

    #[test]
    fn extra_fields_change_in_place_but_for_the_hardware_address() {
        let with = |fields: Value| json!({"network": "net", "fields": fields});
        let old = with(json!({"admin_state_up": true}));
        assert!(stays(old.clone(), with(json!({"admin_state_up": false}))));
        assert!(!stays(old.clone(), with(json!({"mac_address": "fa:16:3e:00:00:01"}))));
        assert!(stays(old.clone(), with(json!({"mac_address": "AA"}))));
        assert!(stays(old.clone(), json!({"network": "net"})));
        assert!(stays(json!({"network": "net"}), old));
    }

    #[test]
    fn a_port_goes_with_the_last_of_its_extra_fields_if_one_cannot_be_undone() {
        let old = json!({"network": "net", "fields": {"dns_name": "web"}});
        assert!(!stays(old, json!({"network": "net"})));
    }

    #[test]
    fn a_loose_entry_gives_way_to_one_that_only_its_port_fits() {
        let ports = [port("a", "10.0.0.5"), port("b", "10.0.0.6")];
        let nics = [nic(json!({"network": "net"})), nic(json!({"fixed_ip": "10.0.0.5"}))];
        let allowed = |entry: usize, port: usize| fits(&nics[entry], &ports[port]);
        assert_eq!(assign(2, 2, allowed, |entry, _| entry == 0), [Some(1), Some(0)]);
    }

    #[test]
    fn first_choices_hold_when_nothing_needs_them() {
        let crossed = assign(3, 2, |_, _| true, |entry, it| entry == 2 - it);
        assert_eq!(crossed, [None, Some(1), Some(0)]);
    }

    #[test]
    fn every_graph_of_three_by_three_gets_a_largest_assignment() {
        let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        for edges in 0..512 {
            let allowed = |entry: usize, it: usize| edges >> (entry * 3 + it) & 1 == 1;
            let size = |order: &[usize; 3]| (0..3).filter(|&it| allowed(it, order[it])).count();
            let assigned = assign(3, 3, allowed, |entry, it| entry == it);
            assert_eq!(Some(assigned.iter().flatten().count()), orders.iter().map(size).max());
            assert!((0..3).all(|entry| assigned[entry].is_none_or(|it| allowed(entry, it))));
        }
    }
}
