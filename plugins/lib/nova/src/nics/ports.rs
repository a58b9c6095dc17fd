//! The ports that are made for a server, and the floating IPs that point at its ports.

use cresset_sdk::prelude::*;
use neutron::{FLOATING_IP, Fields, PORT, floating, object};

use super::{Nic, Plug};

/// Private data in the form that Heat keeps, so that an export names the server's own ports.
pub(super) const EXPORTED: &str = "internal_ports";

/// A template's extra properties as Neutron's fields. Null stays null.
pub(super) fn translate(extras: &Value) -> Result<Value> {
    if extras.is_null() {
        return Ok(Value::Null);
    }
    let mut fields = Fields::of(extras);
    neutron::ports::translate(&mut fields)?;
    Ok(fields.into())
}

/// Makes the port for a resolved entry, and gives its id.
pub(super) fn make(nic: &Nic, position: usize, security_groups: &[String]) -> Result<String> {
    let mut fields = Fields::of(&nic.fields);
    fields.set("network_id", nic.network.clone());
    fields.set("name", format!("{}-port-{position}", context::resource_name()));
    if fields.get("fixed_ips").is_none() && (nic.subnet.is_some() || nic.fixed_ip.is_some()) {
        let address = json!({"subnet_id": nic.subnet, "ip_address": nic.fixed_ip});
        fields.set("fixed_ips", vec![address.without_nulls()]);
    }
    let is_secured = nic.fields.at("port_security_enabled") != false;
    if fields.get("security_groups").is_none() && is_secured && !security_groups.is_empty() {
        fields.set("security_groups", neutron::ports::security_group_ids(security_groups)?);
    }
    let (port, _) = object::make(&PORT, &format!("port-{}", context::uuid()), fields)?;
    export()?;
    Ok(port.id().to_owned())
}

/// Brings a port from one entry's fields to another's.
pub(super) fn change(port: &str, old: &Value, new: &Value) -> Result<()> {
    let undone = [("allowed_address_pairs", json!([])), ("qos_policy_id", Value::Null)];
    let removed =
        undone.into_iter().filter(|(name, _)| new.at(name).is_null() && !old.at(name).is_null());
    let mut fields: Object = removed.map(|(name, value)| (name.to_owned(), value)).collect();
    let changed =
        Object::from_value(new)?.into_iter().filter(|(name, value)| old.get(name) != Some(value));
    fields.extend(changed);
    if fields.get("port_security_enabled").is_some_and(|enabled| enabled == false) {
        // Neutron refuses to turn it off on a port that has groups.
        fields.insert("security_groups".to_owned(), json!([]));
    }
    if fields.is_empty() { Ok(()) } else { PORT.at(port).update(fields.into()).map(drop) }
}

pub(super) fn bind_floating_ip(plug: &Plug) -> Result<()> {
    let Some(floating_ip) = &plug.entry.floating_ip else { return Ok(()) };
    let floating_ip = FLOATING_IP.at(&FLOATING_IP.find(floating_ip)?);
    floating::bind(&floating_ip, &plug.port, plug.nic.fixed_ip.as_deref()).map(drop)
}

/// Unbinds the entry's floating IP, unless it has moved on to another port.
pub(super) fn unbind_floating_ip(plug: &Plug) -> Result<()> {
    let Some(id) = &plug.nic.floating_ip else { return Ok(()) };
    // Listing also gives the right to one that only a failed update named.
    let bound = FLOATING_IP.list(&[("port_id", &plug.port)])?;
    if bound.iter().any(|floating_ip| floating_ip.text("id") == id) {
        floating::unbind(&FLOATING_IP.at(id)).unless(ErrorKind::NotFound)?;
    }
    Ok(())
}

/// Deletes the server's own ports, but for those that are plugged in.
pub(super) fn delete_unplugged(plugs: &[Plug]) -> Result<()> {
    let is_plugged = |port: &Handle| plugs.iter().any(|plug| plug.port == port.id());
    PORT.owned().iter().filter(|port| !is_plugged(port)).try_for_each(Handle::delete)?;
    export()
}

pub(crate) fn delete_own_ports() -> Result<()> {
    delete_unplugged(&[])
}

pub(super) fn export() -> Result<()> {
    let ports: Vec<_> = PORT.owned().iter().map(|port| json!({"id": port.id()})).collect();
    context::set_data(EXPORTED, (!ports.is_empty()).then(|| Value::from(ports).to_string()))
}
