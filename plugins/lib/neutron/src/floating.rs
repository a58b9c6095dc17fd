//! Binding floating IPs to ports and servers.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

use crate::{FLOATING_IP, PORT, delegation, range};

/// What [`bind`] and [`unbind`] need for another's floating IP, besides the right to change it.
pub const RIGHTS: Capability = FLOATING_IP.allow("PUT DELETE", "/{ref}/tags/*");

/// Points a floating IP at a port on the resource's behalf, and gives its body. Without
/// `address`, Neutron takes the port's one IPv4 address.
pub fn bind(floating_ip: &Handle, port: &str, address: Option<&str>) -> Result<Value> {
    let body = point(floating_ip, Some(port), address)?;
    delegation::mark(floating_ip, &body).map(|()| body)
}

/// Undoes [`bind`], and gives the body.
pub fn unbind(floating_ip: &Handle) -> Result<Value> {
    let body = point(floating_ip, None, None)?;
    delegation::unmark(floating_ip, &body).map(|()| body)
}

/// Points a floating IP somewhere or nowhere, with no say in whose its binding is.
fn point(floating_ip: &Handle, port: Option<&str>, address: Option<&str>) -> Result<Value> {
    let _alone = floating_ip.lock()?;
    send_point(floating_ip, port, address)
}

/// Moves a floating IP to another address of its port, or with none unbinds it. One that its own
/// resource has moved off the port meanwhile is left where it is.
pub(crate) fn move_within(floating_ip: &Handle, port: &str, address: Option<&str>) -> Result<()> {
    let _alone = floating_ip.lock()?;
    if references::listed(&FLOATING_IP, floating_ip.id())?["port_id"] == port {
        send_point(floating_ip, address.map(|_| port), address)?;
    }
    Ok(())
}

fn send_point(floating_ip: &Handle, port: Option<&str>, address: Option<&str>) -> Result<Value> {
    let mut fields = json!({"fixed_ip_address": address}).without_nulls();
    fields["port_id"] = port.into();
    floating_ip.update(fields)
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
            let address = addresses.find(|address| range::is_v4(address))?;
            Some((port.text("id").to_owned(), Some(address.to_owned())))
        };
        match Vec::from_iter(ports.iter().filter_map(usable)) {
            none if none.is_empty() => {
                Err(Error::not_found(format!("server {id} has no port with an IPv4 address")))
            }
            candidates => Ok(Self(candidates)),
        }
    }

    /// The ports of the server with this id, if it has any. The id may be empty or unknown.
    pub fn server_if_any(id: &Value) -> Result<Option<Self>> {
        match id.text("") {
            "" => Ok(None),
            id => Self::server(id).unless(ErrorKind::NotFound),
        }
    }

    /// The ids of its ports.
    pub fn ports(&self) -> Vec<String> {
        self.0.iter().map(|(port, _)| port.clone()).collect()
    }

    /// Whether the floating IP with this body points at it.
    pub fn is_met_by(&self, floating_ip: &Value) -> bool {
        self.0.iter().any(|(port, address)| {
            let is_there = |address: &String| floating_ip["fixed_ip_address"] == **address;
            floating_ip["port_id"] == **port && address.as_ref().is_none_or(is_there)
        })
    }

    /// The claims of binding a floating IP to it, which is none if it is still to be made.
    pub fn claims(&self, floating_ip: Option<&str>) -> Result<Vec<Claim>> {
        let Some((port, address)) = self.0.first() else { return Ok(Vec::new()) };
        crate::claims::binding(floating_ip, port, address.as_deref())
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
