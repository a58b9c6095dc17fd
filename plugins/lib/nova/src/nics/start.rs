//! The interfaces that a server starts with, when it boots or is taken over.

use cresset_sdk::parse_json;
use cresset_sdk::prelude::*;
use neutron::PORT;

use super::plug::{Nic, Plug, save};
use super::record::{self, ports_of};
use super::{matching, ports};
use crate::Server;

/// Finds the ports of entries, of which some know theirs already, and notes them.
fn recognise(server: &mut Server, mut wanted: Vec<Plug>) -> Result<()> {
    let ports = ports_of(server)?;
    let allowed = |entry: usize, port: usize| match wanted[entry].port.as_str() {
        "" => matching::fits(&wanted[entry].nic, &ports[port]),
        known => known == ports[port].text("id"),
    };
    let found = matching::assign(wanted.len(), ports.len(), allowed, |_, _| false);
    for (plug, port) in wanted.iter_mut().zip(found) {
        plug.port = port.map_or("", |port| ports[port].text("id")).to_owned();
    }
    wanted.retain(|plug| !plug.port.is_empty());
    save(&wanted)?;
    record::note(server, &ports, &wanted)
}

/// The interfaces of a server that is about to boot. Those that Nova makes have no port yet.
pub(crate) struct Pending(Vec<Plug>);

/// Makes the ports that Nova cannot, and points the floating IPs at them.
pub(crate) fn before_boot(entries: &[Nic], security_groups: &[String]) -> Result<Pending> {
    let nics: Vec<_> = entries.iter().map(Nic::resolve).collect::<Result<_>>()?;
    let mut pending = Vec::new();
    for (position, (entry, nic)) in entries.iter().zip(nics).enumerate() {
        let port = match nic.needs_own_port() {
            true => ports::make(&nic, position, security_groups, &[])?,
            false => nic.port.clone().unwrap_or_default(),
        };
        pending.push(Plug::new(&port, entry, nic));
    }
    if pending.iter().any(|plug| plug.nic.floating_ip.is_some()) {
        // Noted first, so that they are unbound again even if the boot fails.
        save(&pending.iter().filter(|plug| !plug.port.is_empty()).cloned().collect())?;
        pending.iter().try_for_each(ports::bind_floating_ip)?;
    }
    Ok(Pending(pending))
}

impl Pending {
    /// The `networks` of the request to boot.
    pub(crate) fn networks(&self) -> Value {
        let network = |Plug { port, nic, .. }: &Plug| match port.as_str() {
            "" => json!({"uuid": nic.network, "fixed_ip": nic.fixed_ip, "tag": nic.tag}),
            port => json!({"port": port, "tag": nic.tag}),
        };
        match self.0.as_slice() {
            [] => "none".into(),
            [only] if only.nic.is_any() => "auto".into(),
            plugs => plugs.iter().map(|plug| network(plug).without_nulls()).collect(),
        }
    }

    pub(crate) fn leaves_ports_to_nova(&self) -> bool {
        self.0.iter().any(|plug| plug.port.is_empty())
    }

    pub(crate) fn after_boot(self, server: &mut Server) -> Result<()> {
        recognise(server, self.0)
    }
}

/// Recognises the interfaces of a server that exists, and claims the ports that were made for it.
pub(crate) fn import(server: &mut Server, entries: &[Nic], existing: &Existing) -> Result<()> {
    let mut wanted = Vec::new();
    for entry in entries {
        if let Some(nic) = entry.resolve().unless(ErrorKind::NotFound)? {
            let port = nic.port.clone().unwrap_or_default();
            wanted.push(Plug::new(&port, entry, nic));
        }
    }
    recognise(server, wanted)?;
    if existing.external {
        return Ok(());
    }
    // Heat lists a server's in JSON text, and names an instance's one.
    let listed = parse_json(existing.data.text(ports::EXPORTED)).unwrap_or_default();
    let own = listed.items("").iter().map(|port| port.text("id"));
    for port in own.chain([existing.data.text("port_id")]).filter(|id| !id.is_empty()) {
        PORT.at(port).claim()?;
    }
    ports::export()
}
