//! A server's network interfaces.
//!
//! Which port stands for which entry of the template is kept in the private data,
//! and written at each step. So an update goes on from wherever the last one stopped,
//! and leaves alone the ports that someone else has attached.

mod matching;
mod plugging;
mod ports;

use cresset_sdk::parse_json;
use cresset_sdk::prelude::*;
use neutron::{FLOATING_IP, NETWORK, PORT, SECURITY_GROUP, SUBNET};

pub(crate) use plugging::release_exclusive;
pub use plugging::update;
pub(crate) use ports::delete_own_ports;

use crate::addresses::{self, Address};
use crate::{SERVER, Server};

pub(crate) const CAPABILITIES: Capability = Capability::all(&[
    NETWORK.allow_list(),
    SUBNET.look_up(),
    SECURITY_GROUP.allow_list(),
    PORT.manage(),
    PORT.allow("GET PUT", "/{own:port|related:port}"),
    PORT.allow("GET", "/{ref}"),
    Capability::route(neutron::SERVICE, "GET", "/auto-allocated-topology/*"),
    SERVER.allow("POST", "/{own:server}/os-interface"),
    SERVER.allow("DELETE", "/{own:server}/os-interface/{related:port}"),
]);

/// The further rights that a [`Nic`] with a `network`, a `floating_ip` or `fields` takes.
pub const IN_FULL: Capability = Capability::all(&[
    NETWORK.look_up(),
    neutron::ports::TRANSLATE,
    PORT.allow("PUT", "/{own:port}/tags"),
    FLOATING_IP.look_up(),
    FLOATING_IP.allow("PUT", "/{ref|related:floatingip}"),
]);

const PLUGS: &str = "interfaces";
const ADDRESSES: &str = "addresses";
/// With [`cloud::pause`] between them, these looks take about twenty seconds.
const LOOKS: u32 = 10;

/// An interface that a template asks for.
#[derive(Debug, Clone, Default, PartialEq, Properties)]
pub struct Nic {
    /// A port that exists.
    pub port: Option<String>,
    /// The network of a new port.
    pub network: Option<String>,
    /// The subnet of a new port.
    pub subnet: Option<String>,
    /// The address of a new port.
    pub fixed_ip: Option<String>,
    /// A floating IP to point at the port.
    pub floating_ip: Option<String>,
    /// The name by which the guest finds the interface in its metadata.
    pub tag: Option<String>,
    /// Null, or the [`Extras`](neutron::ports::Extras) of a new port.
    pub fields: Value,
}

impl Nic {
    /// An interface on a network of Nova's choice.
    pub fn any() -> Self {
        Self::default()
    }

    /// An interface with a port that exists.
    pub fn port(port: &str) -> Self {
        Self { port: Some(port.to_owned()), ..Self::default() }
    }

    fn is_any(&self) -> bool {
        self.port.is_none() && self.network.is_none() && self.subnet.is_none()
    }

    /// Whether it asks for more than Nova can be told when it makes a port itself.
    fn needs_own_port(&self) -> bool {
        self.port.is_none() && (self.subnet.is_some() || !self.fields.is_null())
    }

    fn has_no_addresses(&self) -> bool {
        self.fields.at("fixed_ips").as_array().is_some_and(Vec::is_empty)
    }

    /// Whether it has something that a replacement could not have at the same time.
    fn is_exclusive(&self) -> bool {
        let has_own_field = |field| !self.fields.at(field).is_null();
        self.port.is_some() || self.fixed_ip.is_some() || has_own_field("mac_address")
    }

    /// The same with ids for names, the subnet's network, and Neutron's own fields.
    fn resolve(&self) -> Result<Self> {
        let find =
            |kind: Kind, name: &Option<String>| name.as_ref().map(|it| kind.find(it)).transpose();
        let floating_ip = find(FLOATING_IP, &self.floating_ip)?;
        if let Some(port) = find(PORT, &self.port)? {
            return Ok(Self { floating_ip, tag: self.tag.clone(), ..Self::port(&port) });
        }
        let (mut network, subnet) = (find(NETWORK, &self.network)?, find(SUBNET, &self.subnet)?);
        if let Some(subnet) = &subnet {
            let home: String = SUBNET.at(subnet).read()?.read("network_id")?;
            if let Some(other) = network.replace(home.clone()).filter(|it| *it != home) {
                return Err(Error::invalid(format!("subnet {subnet} is not on network {other}")));
            }
        }
        Ok(Self {
            network,
            subnet,
            floating_ip,
            fields: ports::translate(&self.fields)?,
            ..self.clone()
        })
    }
}

/// A port that is plugged in for an entry of the template.
#[derive(Debug, Clone, Properties)]
struct Plug {
    /// The port's id.
    port: String,
    /// The entry as it was written.
    entry: Nic,
    /// The entry as it was resolved.
    nic: Nic,
}

fn plugs() -> Result<Vec<Plug>> {
    context::data(PLUGS)
}

fn save(plugs: &Vec<Plug>) -> Result<()> {
    context::set_data(PLUGS, plugs.to_value())
}

/// Whether the server has an interface that a replacement could need.
pub(crate) fn has_exclusive() -> Result<bool> {
    Ok(plugs()?.iter().any(|plug| plug.nic.is_exclusive()))
}

/// The server's addresses when its interfaces last changed.
pub fn addresses() -> Result<Vec<Address>> {
    context::data(ADDRESSES)
}

/// The ports of a server, in the order of its interfaces.
fn ports_of(server: &Server) -> Result<Vec<Value>> {
    let macs = addresses::macs(server.body());
    let mut ports = PORT.list(&[("device_id", server.id())])?;
    ports.sort_by_key(|port| {
        macs.iter().position(|mac| *mac == port.text("mac_address")).unwrap_or(usize::MAX)
    });
    Ok(ports)
}

/// Notes the server's addresses, once Nova's view of them has caught up with Neutron's.
fn record_addresses(server: &mut Server, ports: &[Value]) -> Result<()> {
    for look in 0..LOOKS {
        let shown = addresses::macs(server.body());
        let addressed = ports.iter().filter(|port| !port.items("fixed_ips").is_empty());
        let actual: Vec<_> = addressed.map(|port| port.text("mac_address")).collect();
        if shown.iter().all(|it| actual.contains(it)) && actual.iter().all(|it| shown.contains(it))
        {
            break;
        }
        cloud::pause(look)?;
        server.refresh()?;
    }
    context::set_data(ADDRESSES, addresses::of(server.body(), ports).to_value())
}

/// Finds the ports of entries, of which some know theirs already, and notes them.
fn recognise(server: &mut Server, mut wanted: Vec<Plug>) -> Result<Vec<Value>> {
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
    record_addresses(server, &ports)?;
    Ok(ports)
}

/// The interfaces of a server that is about to boot. Those that Nova makes have no port yet.
pub(crate) struct Pending(Vec<Plug>);

/// Makes the ports that Nova cannot, and points the floating IPs at them.
pub(crate) fn before_boot(entries: &[Nic], security_groups: &[String]) -> Result<Pending> {
    let nics: Vec<_> = entries.iter().map(Nic::resolve).collect::<Result<_>>()?;
    let mut pending = Vec::new();
    for (position, (entry, nic)) in entries.iter().zip(nics).enumerate() {
        let port = match nic.needs_own_port() {
            true => ports::make(&nic, position, security_groups)?,
            false => nic.port.clone().unwrap_or_default(),
        };
        let plug = Plug { port, entry: entry.clone(), nic };
        ports::bind_floating_ip(&plug)?;
        pending.push(plug);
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
        recognise(server, self.0).map(drop)
    }
}

/// Recognises the interfaces of a server that exists, and claims the ports that were made for it.
pub(crate) fn import(server: &mut Server, entries: &[Nic], existing: &Existing) -> Result<()> {
    let mut wanted = Vec::new();
    for entry in entries {
        if let Some(nic) = entry.resolve().unless(ErrorKind::NotFound)? {
            let port = nic.port.clone().unwrap_or_default();
            wanted.push(Plug { port, entry: entry.clone(), nic });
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

/// How a server's interfaces compare with the template's entries.
pub struct Plugged {
    /// For each entry, whether the server has it.
    pub present: Vec<bool>,
    /// The ids of the ports that no entry accounts for.
    pub others: Vec<String>,
}

impl Plugged {
    /// Whether nothing has drifted.
    pub fn is_as_wanted(&self) -> bool {
        self.others.is_empty() && !self.present.contains(&false)
    }

    /// Those of the entries, in any form, that the server has.
    pub fn filter<'a, T>(&'a self, entries: &'a [T]) -> impl Iterator<Item = &'a T> {
        entries.iter().zip(&self.present).filter(|(_, present)| **present).map(|(entry, _)| entry)
    }
}

/// Compares a server's interfaces with the template's entries.
pub fn observe(server: &Server, entries: &[Nic]) -> Result<Plugged> {
    let (ports, plugs) = (ports_of(server)?, plugs()?);
    let allowed = |entry: usize, port: usize| {
        let plug = plugs.iter().find(|plug| plug.port == ports[port].text("id"));
        plug.is_some_and(|it| it.entry == entries[entry] && matching::fits(&it.nic, &ports[port]))
    };
    let found = matching::assign(entries.len(), ports.len(), allowed, |_, _| false);
    let others = ports.iter().enumerate().filter(|(port, _)| !found.contains(&Some(*port)));
    Ok(Plugged {
        present: found.iter().map(Option::is_some).collect(),
        others: others.map(|(_, port)| port.text("id").to_owned()).collect(),
    })
}
