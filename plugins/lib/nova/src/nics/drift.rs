//! How a server's ports differ from what the template asks for.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::satisfies;

use super::plug::{Nic, Plug, plugs};
use super::record::ports_of;
use super::{matching, ports};
use crate::Server;

/// How a server's interfaces compare with the template's entries.
pub struct Plugged {
    /// For each entry, how its port deviates from it. None if the server has no such port.
    pub entries: Vec<Option<Deviation>>,
    /// The ids of the ports that no entry accounts for.
    pub others: Vec<String>,
    /// The ids of a port's security groups, if they are not the server's.
    pub security_groups: Option<Vec<String>>,
}

/// What has been changed by hand on the port of an entry.
#[derive(Default, PartialEq)]
pub struct Deviation {
    /// The live values of Neutron's fields, where they are not as asked for.
    pub fields: Object,
    /// The entry's floating IP does not point at it.
    pub is_unbound: bool,
}

impl Plugged {
    /// Whether each entry has its port.
    pub fn is_complete(&self) -> bool {
        self.entries.iter().all(Option::is_some)
    }
}

/// Compares a server's interfaces with the template's entries and security groups.
pub fn observe(server: &Server, entries: &[Nic], security_groups: &[String]) -> Result<Plugged> {
    let (live, plugs) = (ports_of(server)?, plugs()?);
    let plug_of = |port: usize| plugs.iter().find(|plug| live[port]["id"] == plug.port);
    let allowed = |entry: usize, port: usize| {
        plug_of(port).is_some_and(|plug| {
            let mut body = live[port].clone();
            body["fixed_ips"] = plug.addresses(&live[port]).into();
            plug.entry == entries[entry] && matching::fits(&plug.nic, &body)
        })
    };
    let found = matching::assign(entries.len(), live.len(), allowed, |_, _| false);
    let others = live.iter().enumerate().filter(|(port, _)| !found.contains(&Some(*port)));
    let compare = |port: &Option<usize>| {
        let paired = port.and_then(|port| Some((plug_of(port)?, &live[port])));
        paired.map(|(plug, port)| deviation(plug, port)).transpose()
    };
    // A name that is ambiguous by now says nothing about the ports.
    let stray = strays(&live, &plugs, security_groups).unless(ErrorKind::Ambiguous)?;
    let stray = stray.unwrap_or_default();
    Ok(Plugged {
        entries: found.iter().map(compare).collect::<Result<_>>()?,
        others: others.map(|(_, port)| port.text("id").to_owned()).collect(),
        security_groups: stray.first().map(|port| port.read("security_groups")).transpose()?,
    })
}

fn deviation(plug: &Plug, port: &Value) -> Result<Deviation> {
    let mut fields =
        if plug.is_own() { ports::corrections(port, &plug.nic)? } else { Object::new() };
    fields.iter_mut().for_each(|(name, value)| *value = port[name].clone());
    let is_unbound = plug.nic.floating_ip.is_some() && !ports::is_bound(plug)?;
    Ok(Deviation { fields, is_unbound })
}

/// The ports that should have the server's security groups, and have others.
fn strays<'a>(live: &'a [Value], plugs: &[Plug], groups: &[String]) -> Result<Vec<&'a Value>> {
    let subject = plugs.iter().filter(|plug| ports::has_servers_groups(&plug.nic));
    let subject = subject.filter_map(|plug| plug.among(live));
    let mut subject = Vec::from_iter(subject.filter(|port| port["port_security_enabled"] != false));
    if subject.is_empty() {
        return Ok(subject);
    }
    let wanted = json!(ports::group_ids(groups).unless(ErrorKind::NotFound)?);
    subject.retain(|port| !satisfies(&port["security_groups"], &wanted));
    Ok(subject)
}

/// Whether `new` names the same security groups as `old`, or those that the ports have.
pub fn has_groups(old: &[String], new: &[String]) -> Result<bool> {
    let ids = |groups| Ok::<_, Error>(planning::found(ports::group_ids(groups))?.map(Value::from));
    let Some(wanted) = ids(new)? else { return Ok(false) };
    if ids(old)?.is_some_and(|old| satisfies(&old, &wanted) && satisfies(&wanted, &old)) {
        return Ok(true);
    }
    let Some(server) = Server::find()? else { return Ok(false) };
    let (live, plugs) = (ports_of(&server)?, plugs()?);
    Ok(plugs.iter().any(Plug::is_own) && strays(&live, &plugs, new)?.is_empty())
}

/// Gives the ports that were made for the server these security groups, and no others.
pub fn secure(server: &Server, security_groups: &[String]) -> Result<()> {
    let live = ports_of(server)?;
    let strays = strays(&live, &plugs()?, security_groups)?;
    strays.iter().try_for_each(|port| ports::set_groups(port.text("id"), security_groups))
}
