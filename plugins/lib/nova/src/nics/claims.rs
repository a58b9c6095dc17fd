//! What a server's interfaces hold that only one resource can: ports, addresses,
//! hardware addresses and the bindings of floating IPs.

use cresset_sdk::prelude::*;
use neutron::claims::{address, address_key, addresses_of, device_key, holder, mac_key};
use neutron::{FLOATING_IP, PORT, addresses};

use super::plug::{self, Nic, Plug, plugs, save};
use super::plugging::{self, Pairing};
use super::record::{attached_ports, ports_of};
use super::{moving, ports};
use crate::{Server, is_in_service};

fn of_port(port: &str) -> Claim {
    Claim::new(device_key(port), holder()).on(port)
}

fn of_floating_ip(nic: &Nic, port: Option<&str>) -> Result<Vec<Claim>> {
    Ok(match (nic.floating_ip.as_deref(), port) {
        (None, _) => Vec::new(),
        (Some(id), None) => vec![Claim::new(neutron::claims::binding_key(id), holder())],
        (id, Some(port)) => neutron::claims::binding(id, port, nic.fixed_ip.as_deref())?,
    })
}

/// What the server holds now. Its own ports hold their addresses whoever chose them.
pub(crate) fn held(entries: &[Option<Nic>]) -> Result<Vec<Claim>> {
    let (plugs, mut ports) = (plugs()?, attached_ports()?);
    // A create that failed may have left ports that it neither attached nor noted.
    let is_unfinished = !is_in_service()?;
    for own in PORT.owned() {
        if ports.iter().all(|port| port["id"] != own.id()) {
            ports.extend(own.get()?);
        }
    }
    let mut claims = Vec::new();
    for port in &ports {
        let id = port.text("id");
        let is_own = match plugs.iter().find(|plug| plug.port == id) {
            Some(plug) => plug.is_own(),
            None if entries.iter().flatten().any(|nic| nic.port.as_deref() == Some(id)) => false,
            None if is_unfinished || port["device_id"] == "" => true,
            None => continue,
        };
        if is_own {
            claims.extend(addresses_of(port, id));
            claims.push(Claim::new(mac_key(port.text("network_id"), port.text("mac_address")), id));
        } else {
            claims.push(of_port(id));
        }
    }
    for plug in &plugs {
        claims.extend(of_floating_ip(&plug.nic, Some(&plug.port))?);
    }
    Ok(claims)
}

/// What the server will need for these entries, of which some may not be known yet.
pub(crate) fn wanted(entries: &[Option<Nic>]) -> Result<Vec<Claim>> {
    let known = plugs()?;
    let (mut written, mut nics) = (Vec::new(), Vec::new());
    for entry in entries.iter().flatten().filter(|it| !known.is_empty() || asks_for_much(it)) {
        // An entry that cannot be resolved is for the action to report.
        let nic = plug::resolve(entry, &known).unless(ErrorKind::Invalid);
        if let Some(nic) = planning::found(nic)?.flatten() {
            written.push(entry.clone());
            nics.push(nic);
        }
    }
    let live = attached_ports()?;
    let pairing = Pairing::new(&written, &nics, &known, &live, &[]);
    let mut claims = Vec::new();
    for (nic, kept) in nics.iter().zip(&pairing.kept) {
        claims.extend(for_entry(nic, kept.as_ref())?);
    }
    if nics.len() == entries.len() {
        claims.extend(out_of_the_way(&pairing, &nics, &live)?);
    }
    Ok(claims)
}

/// Whether an entry states something that only one server can have.
fn asks_for_much(entry: &Nic) -> bool {
    let stated = [&entry.port, &entry.fixed_ip, &entry.floating_ip];
    stated.iter().any(|it| it.is_some()) || !entry.fields.is_null()
}

fn for_entry(nic: &Nic, kept: Option<&Plug>) -> Result<Vec<Claim>> {
    let port = nic.port.as_deref().or(kept.map(|plug| plug.port.as_str()));
    let mut claims = of_floating_ip(nic, port)?;
    claims.extend(nic.port.as_deref().map(of_port));
    let Some(network) = &nic.network else { return Ok(claims) };

    let holder = port.map_or_else(context::resource_id, str::to_owned);
    let earlier = match kept {
        Some(plug) => plug.owed.clone(),
        None if context::is_rolling_back() => moving::recall(nic, &[])?,
        None => Vec::new(),
    };
    let ips = earlier.iter().chain(nic.fields.items("fixed_ips")).map(|ip| ip.text("ip_address"));
    for ip in ips.chain(nic.fixed_ip.as_deref()).filter(|ip| !ip.is_empty()) {
        claims.push(address(network, ip, &holder));
    }
    let mac = nic.fields.at("mac_address").as_str();
    claims.extend(mac.map(|mac| Claim::new(mac_key(network, mac), &holder)));
    claims.dedup();
    Ok(claims)
}

/// Asks other resources to unbind their floating IPs from the ports that are deleted or
/// moved. They then bind them again at their turn, to whatever the server has by then.
fn out_of_the_way(pairing: &Pairing, nics: &[Nic], live: &[Value]) -> Result<Vec<Claim>> {
    let is_moved = |plug: &&Plug| {
        plug.among(live).is_some_and(|it| it.items("fixed_ips").iter().any(moving::is_departing))
    };
    let disturbed = pairing.going.iter().chain(pairing.kept.iter().flatten().filter(is_moved));
    let mut claims = Vec::new();
    for plug in disturbed.filter(|plug| plug.is_own()) {
        let is_foreign = |body: &&Value| {
            let mut own = nics.iter().chain([&plug.nic]).filter_map(|it| it.floating_ip.as_ref());
            own.all(|id| body["id"] != *id)
        };
        let bound = FLOATING_IP.list(&[("port_id", &plug.port)])?;
        claims.extend(bound.iter().filter(is_foreign).map(neutron::claims::unbound));
    }
    Ok(claims)
}

/// Lets go of the claims with these keys. A port of the server's own gives up just the
/// address that is wanted, so that a rollback finds the same port.
pub(crate) fn let_go(server: &mut Server, keys: &[String]) -> Result<()> {
    let (live, mut plugs) = (ports_of(server)?, plugs()?);
    let mut going = Vec::new();
    for plug in plugs.clone() {
        if plug.nic.floating_ip.as_deref().is_some_and(|id| ports::binds(keys, id, &plug)) {
            ports::unbind_floating_ip(&plug)?;
        }
        let Some(port) = plug.among(&live) else { continue };
        let network = port.text("network_id");
        let is_wanted = |ip: &Value| keys.contains(&address_key(network, ip.text("ip_address")));
        let whole = match plug.is_own() {
            // Neutron does not change the hardware address of a port that is in use.
            true => mac_key(network, port.text("mac_address")),
            false => device_key(&plug.port),
        };
        if keys.contains(&whole) {
            going.push(plug);
        } else if plug.is_own() && port.items("fixed_ips").iter().any(is_wanted) {
            let noted = plugs.iter_mut().filter(|it| it.port == plug.port);
            noted.for_each(|it| it.owed = plug.addresses(port));
            save(&plugs)?;
            let can_stand_in = !port.items("fixed_ips").iter().any(moving::is_departing);
            addresses::release(&PORT.at(&plug.port), is_wanted, can_stand_in)?;
        }
    }
    plugging::unplug(server, &going, &live)?;
    // The plug of a named port stays, since its floating IP is still the server's to unbind.
    plugs.retain(|plug| !plug.is_own() || going.iter().all(|gone| gone.port != plug.port));
    save(&plugs)?;
    ports::delete_unplugged(&plugs)
}
