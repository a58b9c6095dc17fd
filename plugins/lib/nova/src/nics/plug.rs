//! An interface as the template asks for it, and the record of the port that stands for it.

use cresset_sdk::prelude::*;
use neutron::{FLOATING_IP, NETWORK, PORT, SUBNET};

/// Private data: the server's [`Plug`]s.
const PLUGS: &str = "interfaces";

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

    pub(super) fn is_any(&self) -> bool {
        self.port.is_none() && self.network.is_none() && self.subnet.is_none()
    }

    /// Whether it asks for more than Nova can be told when it makes a port itself.
    pub(super) fn needs_own_port(&self) -> bool {
        self.port.is_none() && (self.subnet.is_some() || !self.fields.is_null())
    }

    pub(super) fn has_no_addresses(&self) -> bool {
        self.fields.at("fixed_ips").as_array().is_some_and(Vec::is_empty)
    }

    /// The same with ids for names, the subnet's network, and Neutron's own fields.
    pub(super) fn resolve(&self) -> Result<Self> {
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
        Ok(Self { network, subnet, floating_ip, fields: translate(&self.fields)?, ..self.clone() })
    }
}

/// A template's extra properties as Neutron's fields. Null stays null.
fn translate(extras: &Value) -> Result<Value> {
    if extras.is_null() {
        return Ok(Value::Null);
    }
    let mut fields = Fields::of(extras);
    for (name, value) in
        Option::<Object>::from_value(&fields.take("value_specs").into())?.unwrap_or_default()
    {
        fields.set(&name, value);
    }
    neutron::ports::translate(&mut fields)?;
    Ok(fields.into())
}

/// A port that is plugged in for an entry of the template.
#[derive(Debug, Clone, Default, Properties)]
pub(super) struct Plug {
    /// The port's id.
    pub port: String,
    /// The entry as it was written.
    pub entry: Nic,
    /// The entry as it was resolved.
    pub nic: Nic,
    /// While the port has let go of an address: all the fixed IPs that it is to have again.
    pub owed: Vec<Value>,
    /// The fixed IPs that it had before it was last moved or unplugged.
    pub former: Vec<Value>,
}

impl Plug {
    pub fn new(port: &str, entry: &Nic, nic: Nic) -> Self {
        Self { port: port.to_owned(), entry: entry.clone(), nic, ..Self::default() }
    }

    /// Whether the port was made for the server, and not named by the template.
    pub fn is_own(&self) -> bool {
        self.nic.port.is_none()
    }

    /// The body of its port, if that is one of these.
    pub fn among<'a>(&self, ports: &'a [Value]) -> Option<&'a Value> {
        ports.iter().find(|port| port["id"] == self.port)
    }

    /// The fixed IPs in the body of its port, or those that it had before it let go of one.
    pub fn addresses(&self, port: &Value) -> Vec<Value> {
        if self.owed.is_empty() { port.items("fixed_ips") } else { &self.owed }.to_vec()
    }
}

pub(super) fn plugs() -> Result<Vec<Plug>> {
    context::data(PLUGS)
}

pub(super) fn save(plugs: &Vec<Plug>) -> Result<()> {
    context::set_data(PLUGS, plugs.to_value())
}

/// An entry that has not changed keeps the ids that it had, whatever its names mean now.
pub(super) fn resolve(entry: &Nic, known: &[Plug]) -> Result<Nic> {
    match known.iter().find(|plug| plug.entry == *entry) {
        Some(plug) => Ok(plug.nic.clone()),
        None => entry.resolve(),
    }
}
