//! The ports that are made for a server, and the floating IPs that point at its ports.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{object, satisfies};
use neutron::{FLOATING_IP, NETWORK, PORT, floating};

use super::plug::{Nic, Plug};

/// Private data in the form that Heat keeps, so that an export names the server's own ports.
pub(super) const EXPORTED: &str = "internal_ports";

/// The groups of a port for which none are given.
const DEFAULT_GROUP: &str = "default";
const SECURED: &str = "port_security_enabled";

/// Makes the port for a resolved entry, and gives its id. It gets the `preferred` fixed IPs
/// if they are free.
pub(super) fn make(
    nic: &Nic,
    position: usize,
    security_groups: &[String],
    preferred: &[Value],
) -> Result<String> {
    let mut fields = Fields::of(&nic.fields);
    fields.set("network_id", nic.network.clone());
    fields.set("name", format!("{}-port-{position}", context::resource_name()));
    if fields.get("fixed_ips").is_none() && (nic.subnet.is_some() || nic.fixed_ip.is_some()) {
        let address = json!({"subnet_id": nic.subnet, "ip_address": nic.fixed_ip});
        fields.set("fixed_ips", vec![address.without_nulls()]);
    }
    let is_secured = nic.fields.at(SECURED) != false;
    if fields.get("security_groups").is_none() && is_secured && !security_groups.is_empty() {
        fields.set("security_groups", neutron::ports::security_group_ids(security_groups)?);
    }
    let make = |fields| object::make(&PORT, &format!("port-{}", context::uuid()), fields);
    let (port, _) = if preferred.is_empty() {
        make(fields)?
    } else {
        let mut as_before = fields.clone();
        as_before.set("fixed_ips", preferred);
        match make(as_before) {
            Err(error) if is_address_refused(&error) => make(fields)?,
            made => made?,
        }
    };
    export()?;
    Ok(port.id().to_owned())
}

/// Whether Neutron may have refused because an address was named: another port has it by
/// now, or the network is another project's.
pub(super) fn is_address_refused(error: &Error) -> bool {
    matches!(error.status(), Some(400 | 403 | 409))
}

/// What a port has where its entry says nothing.
fn usual_fields(port: &Value) -> Result<Object> {
    let network = NETWORK.list(&[("id", port.text("network_id"))])?.pop().unwrap_or_default();
    Object::from_value(&json!({
        "admin_state_up": true,
        "allowed_address_pairs": [],
        "qos_policy_id": null,
        SECURED: network[SECURED] != false,
    }))
}

/// The fields that a port should have for a resolved entry, where it shows something else.
pub(super) fn corrections(port: &Value, nic: &Nic) -> Result<Object> {
    let mut fields = usual_fields(port)?;
    fields.extend(Object::from_value(&nic.fields)?);
    // These two decide whether the port stays at all.
    fields.retain(|name, _| !["mac_address", "fixed_ips"].contains(&name.as_str()));
    fields.retain(|name, wanted| port.get(name).is_some_and(|live| !satisfies(live, wanted)));
    Ok(fields)
}

/// Brings a port from one resolved entry's fields to another's. Fields that neither gives
/// are left to whoever set them, unless drift is being put back.
pub(super) fn change(
    port: &Value,
    old: &Nic,
    new: &Nic,
    has_drifted: bool,
    security_groups: &[String],
) -> Result<()> {
    if !has_drifted && old.fields.is_null() && new.fields.is_null() {
        return Ok(());
    }
    let mut fields = corrections(port, new)?;
    fields.retain(|name, _| has_drifted || old.fields.get(name).or(new.fields.get(name)).is_some());
    let is_unseen_change = |(name, value): &(String, Value)| {
        port.get(name).is_none() && old.fields.get(name) != Some(value)
    };
    fields.extend(Object::from_value(&new.fields)?.into_iter().filter(is_unseen_change));
    // Neutron refuses groups on a port without port security.
    if let Some(secured) = fields.get(SECURED).filter(|_| has_servers_groups(new)) {
        let groups = if secured == false { Vec::new() } else { group_ids(security_groups)? };
        fields.insert("security_groups".to_owned(), groups.into());
    }
    let port = PORT.at(port.text("id"));
    if let Some(tags) = fields.shift_remove("tags") {
        port.request(Method::Put, "/tags").json(&json!({"tags": tags})).repeatable()?;
    }
    if fields.is_empty() { Ok(()) } else { port.update(fields.into()).map(drop) }
}

/// Whether the server's security groups are the ones for an entry's port.
pub(super) fn has_servers_groups(nic: &Nic) -> bool {
    nic.port.is_none() && nic.fields.get("security_groups").is_none()
}

/// The ids of the groups that a server with these security groups gives its ports.
pub(super) fn group_ids(security_groups: &[String]) -> Result<Vec<String>> {
    let usual = [DEFAULT_GROUP.to_owned()];
    let names = if security_groups.is_empty() { &usual } else { security_groups };
    neutron::ports::security_group_ids(names)
}

pub(super) fn set_groups(port: &str, security_groups: &[String]) -> Result<()> {
    PORT.at(port).update(json!({"security_groups": group_ids(security_groups)?})).map(drop)
}

/// Whether the entry's floating IP points at the port. Listing also gives the right to one
/// that only a failed update named.
pub(super) fn is_bound(plug: &Plug) -> Result<bool> {
    let Some(id) = &plug.nic.floating_ip else { return Ok(false) };
    Ok(FLOATING_IP.list(&[("port_id", &plug.port)])?.iter().any(|it| it["id"] == *id))
}

pub(super) fn bind_floating_ip(plug: &Plug) -> Result<()> {
    let Some(floating_ip) = &plug.entry.floating_ip else { return Ok(()) };
    if is_bound(plug)? {
        return Ok(());
    }
    let floating_ip = FLOATING_IP.at(&FLOATING_IP.find(floating_ip)?);
    floating::bind(&floating_ip, &plug.port, plug.nic.fixed_ip.as_deref()).map(drop)
}

/// Unbinds the entry's floating IP, unless it has moved on to another port.
pub(super) fn unbind_floating_ip(plug: &Plug) -> Result<()> {
    match &plug.nic.floating_ip {
        Some(id) if is_bound(plug)? => {
            floating::unbind(&FLOATING_IP.at(id)).unless(ErrorKind::NotFound).map(drop)
        }
        _ => Ok(()),
    }
}

/// The same, unless the binding has become another resource's.
pub(super) fn drop_floating_ip(plug: &Plug) -> Result<()> {
    let is_yielded = |id: &str| claims::yielded().contains(&neutron::claims::binding_key(id));
    match plug.nic.floating_ip.as_deref() {
        Some(id) if !is_yielded(id) => unbind_floating_ip(plug),
        _ => Ok(()),
    }
}

/// Whether one of these keys is about a floating IP's binding to the plug's port.
pub(super) fn binds(keys: &[String], floating_ip: &str, plug: &Plug) -> bool {
    keys.iter().any(|key| neutron::claims::is_of_binding(key, floating_ip, &plug.port))
}

/// Deletes the server's own ports, but for those that are plugged in.
pub(super) fn delete_unplugged(plugs: &[Plug]) -> Result<()> {
    let is_plugged = |port: &Handle| plugs.iter().any(|plug| plug.port == port.id());
    PORT.owned().iter().filter(|port| !is_plugged(port)).try_for_each(waiting::delete)?;
    export()
}

pub(super) fn export() -> Result<()> {
    let ports: Vec<_> = PORT.owned().iter().map(|port| json!({"id": port.id()})).collect();
    context::set_data(EXPORTED, (!ports.is_empty()).then(|| Value::from(ports).to_string()))
}
