//! Binding floating IPs to ports and servers.

use std::net::Ipv4Addr;

use cresset_sdk::prelude::*;

use crate::{FLOATING_IP, PORT, attempt};

/// Points a floating IP at a port, and gives its body. Without `address`,
/// Neutron takes the port's one IPv4 address.
pub fn bind(floating_ip: &Handle, port: &str, address: Option<&str>) -> Result<Value> {
    floating_ip.update(json!({"port_id": port, "fixed_ip_address": address}).without_nulls())
}

/// Points a floating IP at nothing, and gives its body.
pub fn unbind(floating_ip: &Handle) -> Result<Value> {
    floating_ip.update(json!({"port_id": null}))
}

/// Unbinds a floating IP, unless it is gone or has since moved on from these ports.
pub fn unbind_from(floating_ip: &Handle, ports: &[String]) -> Result<()> {
    let body = floating_ip.get()?.unwrap_or_default();
    if ports.iter().any(|port| body["port_id"] == **port) {
        unbind(floating_ip).unless(ErrorKind::NotFound)?;
    }
    Ok(())
}

/// Where a floating IP may point: ports, best first, each perhaps with one of its addresses.
pub struct Target(Vec<(String, Option<String>)>);

impl Target {
    /// One port.
    pub fn port(id: String, address: Option<&str>) -> Self {
        Self(vec![(id, address.map(str::to_owned))])
    }

    /// The ports of a server that have an IPv4 address, oldest first. It needs
    /// the right to list ports.
    pub fn server(id: &str) -> Result<Self> {
        let mut ports = PORT.list(&[("device_id", id)])?;
        ports.sort_by(|a, b| a.text("created_at").cmp(b.text("created_at")));
        let usable = |port: &Value| {
            let mut addresses = port.items("fixed_ips").iter().map(|ip| ip.text("ip_address"));
            let address = addresses.find(|address| address.parse::<Ipv4Addr>().is_ok())?;
            Some((port.text("id").to_owned(), Some(address.to_owned())))
        };
        match Vec::from_iter(ports.iter().filter_map(usable)) {
            none if none.is_empty() => {
                Err(Error::not_found(format!("server {id} has no port with an IPv4 address")))
            }
            candidates => Ok(Self(candidates)),
        }
    }

    /// The ids of its ports.
    pub fn ports(&self) -> Vec<String> {
        self.0.iter().map(|(port, _)| port.clone()).collect()
    }

    /// Binds the floating IP to the first port that a router joins to its network.
    pub fn bind(&self, floating_ip: &Handle) -> Result<Value> {
        let mut outcome = Err(Error::not_found("there is no port to bind to"));
        for (port, address) in &self.0 {
            outcome = bind(floating_ip, port, address.as_deref());
            // Neutron answers 404 for a port with no such router.
            if !outcome.as_ref().is_err_and(|error| error.is(ErrorKind::NotFound)) {
                break;
            }
        }
        outcome
    }
}

/// The server that a floating IP points at, or null. It needs the right to list ports.
pub fn server_of(floating_ip: &Value) -> Result<Value> {
    match floating_ip.text("port_id") {
        "" => Ok(Value::Null),
        port => Ok(PORT
            .list(&[("id", port)])?
            .first()
            .map_or(Value::Null, |it| it["device_id"].clone())),
    }
}

/// Lets go of the resource's own floating IP's port, which takes only one from
/// each external network, so that a replacement can have it.
pub fn step_aside() -> Result<()> {
    for floating_ip in FLOATING_IP.owned() {
        let body = floating_ip.get()?.unwrap_or_default();
        if !body.text("port_id").is_empty() {
            context::set_data(LEFT, json!([body["port_id"], body["fixed_ip_address"]]))?;
            unbind(&floating_ip)?;
        }
    }
    Ok(())
}

/// The way back from [`step_aside`].
pub fn step_back() -> Result<()> {
    if let [port, address] = &context::data::<Vec<String>>(LEFT)?[..] {
        bind(&FLOATING_IP.physical()?, port, Some(address)).unless(ErrorKind::NotFound)?;
    }
    context::set_data(LEFT, Value::Null)
}

/// Private data: the port and the address that [`step_aside`] left.
const LEFT: &str = "left_port";

/// A resource that binds a floating IP which it does not own.
#[derive(Debug, Properties)]
pub struct Association {
    /// The floating IP's id.
    floating_ip: String,
    /// The ports that this resource may have bound it to.
    ports: Vec<String>,
}

impl Association {
    /// What its functions need.
    pub const RIGHTS: Capability =
        Capability::all(&[FLOATING_IP.look_up(), FLOATING_IP.allow("PUT", "/{ref}")]);

    /// Binds the floating IP with this id or address. One that
    /// the resource bound before, which the old properties name as `previous`, is let go of.
    pub fn establish(floating_ip: &str, target: &Target, previous: Option<&str>) -> Result<()> {
        let floating_ip = FLOATING_IP.at(&FLOATING_IP.find(floating_ip)?);
        let mut ports = target.ports();
        match attempt::aim::<Self>()? {
            Some(old) if old.floating_ip == floating_ip.id() => ports.extend(old.ports),
            _ => previous.map_or(Ok(()), Self::dissolve)?,
        }
        // Noted first, so that the delete undoes it even if the answer never comes.
        Self::note(&floating_ip, ports)?;
        let body = target.bind(&floating_ip)?;
        Self::note(&floating_ip, vec![body.text("port_id").to_owned()])
    }

    /// Takes over the binding that a floating IP has now.
    pub fn adopt(floating_ip: &str) -> Result<()> {
        let floating_ip = FLOATING_IP.at(&FLOATING_IP.find(floating_ip)?);
        Self::note(&floating_ip, vec![floating_ip.read()?.text("port_id").to_owned()])
    }

    fn note(floating_ip: &Handle, ports: Vec<String>) -> Result<()> {
        attempt::note(Self { floating_ip: floating_ip.id().to_owned(), ports }.to_value())
    }

    /// Unbinds the floating IP with this id or address, if it still points where
    /// this resource put it.
    pub fn dissolve(floating_ip: &str) -> Result<()> {
        let Some(made) = attempt::aim::<Self>()? else { return Ok(()) };
        match FLOATING_IP.find(floating_ip).unless(ErrorKind::NotFound)? {
            Some(id) if id == made.floating_ip => unbind_from(&FLOATING_IP.at(&id), &made.ports),
            _ => Ok(()),
        }
    }

    /// The body of the floating IP with this id or address, unless it is gone.
    pub fn read(floating_ip: &str) -> Result<Option<Value>> {
        match FLOATING_IP.find(floating_ip).unless(ErrorKind::NotFound)? {
            Some(id) => FLOATING_IP.at(&id).get(),
            None => Ok(None),
        }
    }
}
