//! What `get_attr` reads of a server.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use cresset_sdk::prelude::*;
use cresset_sdk::rest::object;
use cresset_sdk::select;
use neutron::{NETWORK, SUBNET};
use nova::addresses::{self, Address};
use nova::{SERVER, Server, nics};

pub const CAPABILITIES: Capability = Capability::all(&[
    SERVER.allow("POST", "/{own:server|ref}/remote-consoles").privileges(&["in_queries"]),
    NETWORK.allow("GET", "/*"),
    SUBNET.allow("GET", "/*"),
]);

/// Each type of console, with its protocol.
const CONSOLES: [(&str, &str); 6] = [
    ("novnc", "vnc"),
    ("xvpvnc", "vnc"),
    ("spice-html5", "spice"),
    ("rdp-html5", "rdp"),
    ("serial", "serial"),
    ("webmks", "mks"),
];

/// The keys of an entry of `addresses` that are the same for all addresses of a port.
const OF_PORT: [&str; 4] = ["port", "network", "subnets", "OS-EXT-IPS-MAC:mac_addr"];

#[derive(Attributes)]
pub struct ServerAttributes {
    /// Its name.
    name: String,
    /// A list of its addresses for each network, under the network's name and under its id.
    #[attribute(refreshed)]
    networks: Object,
    /// The same, where each address is a map of `addr`, `version`, `port`, `network`,
    /// `subnets`, `OS-EXT-IPS:type` and `OS-EXT-IPS-MAC:mac_addr`. A port's floating
    /// addresses come before its fixed ones.
    #[attribute(live)]
    addresses: Object,
    /// One of its addresses, or an empty text.
    #[attribute(refreshed, hidden = "Use networks.", type = "any")]
    first_address: String,
    /// The hypervisor's name for it, which only an administrator sees.
    instance_name: Option<String>,
    /// The IPv4 address that its owner has noted on it.
    #[attribute(rename = "accessIPv4", deprecated = "Use networks.")]
    access_v4: String,
    /// The IPv6 address that its owner has noted on it.
    #[attribute(rename = "accessIPv6", deprecated = "Use networks.")]
    access_v6: String,
    /// Its tags.
    tags: Vec<String>,
    /// A fresh URL for each type of console, or why there is none: `novnc`, `xvpvnc`,
    /// `spice-html5`, `rdp-html5`, `serial` and `webmks`. Name one to ask for only that.
    #[attribute(live, sensitive)]
    console_urls: Object,
    /// The settings of the guest's os-collect-config.
    #[attribute(live, sensitive)]
    os_collect_config: Object,
    /// All that Nova says of it.
    #[attribute(live)]
    show: Object,
}

fn networks(addresses: &[Address]) -> Result<Value> {
    addresses::by_network(addresses, |it| Ok(it.addr.as_str().into()))
}

pub fn outcome(server: &Server, addresses: &[Address]) -> Result<Outcome> {
    let (body, addresses) = (server.body(), &nics::with_floating(addresses.to_vec())?);
    Ok(Outcome::new().attributes(&ServerAttributes {
        name: body.text("name").to_owned(),
        networks: Object::from_value(&networks(addresses)?)?,
        addresses: Object::new(),
        first_address: addresses::first(addresses).unwrap_or_default().to_owned(),
        instance_name: body.read("OS-EXT-SRV-ATTR:instance_name")?,
        access_v4: body.text("accessIPv4").to_owned(),
        access_v6: body.text("accessIPv6").to_owned(),
        tags: server.tags(),
        console_urls: Object::new(),
        os_collect_config: Object::new(),
        show: Object::new(),
    }))
}

pub fn live(name: &str, path: &[Value]) -> Result<Value> {
    let value = match name {
        "networks" => networks(&addresses_for(is_first(path))?)?,
        "first_address" => addresses::first(&nics::current_addresses()?).unwrap_or_default().into(),
        "addresses" => described_addresses(path)?,
        "console_urls" => console_urls(path.first())?,
        "os_collect_config" => {
            Object::from_value(context::metadata().at(transport::agent::SETTINGS))?.into()
        }
        "show" => Server::find()?.map(|server| server.shown()).unwrap_or_default(),
        _ => Value::Null,
    };
    Ok(select(&value, path))
}

/// Whether a path leads to a network's first address.
fn is_first(path: &[Value]) -> bool {
    path.get(1).is_some_and(|index| *index == 0 || index == "0")
}

/// A value that no floating IP can change is read without them, so that a plan can know it.
fn addresses_for(is_the_same_without: bool) -> Result<Vec<Address>> {
    let addresses = nics::current_addresses()?;
    if is_the_same_without { Ok(addresses) } else { nics::with_floating(addresses) }
}

/// Neutron is asked only for the subnets and networks that the path leads to.
fn described_addresses(path: &[Value]) -> Result<Value> {
    let wants = |key: &str| path.get(2).is_none_or(|wanted| wanted == key);
    let mut bodies = BTreeMap::new();
    let mut body = |kind: Kind, id: &str| -> Result<Value> {
        Ok(match bodies.entry(id.to_owned()) {
            Entry::Occupied(known) => Value::clone(known.get()),
            Entry::Vacant(place) => place
                .insert(object::unmarked(&neutron::NEUTRON, kind.at(id).get()?.unwrap_or_default()))
                .clone(),
        })
    };
    let is_of_port = path.get(2).is_some_and(|key| OF_PORT.iter().any(|it| key == it));
    addresses::by_network(
        &floating_first(addresses_for(is_first(path) && is_of_port)?),
        |address| {
            let mut entry = address.shown();
            if wants("subnets") {
                let subnets = address.subnet_ids.iter().map(|id| body(SUBNET, id));
                entry["subnets"] = subnets.collect::<Result<_>>()?;
            }
            if wants("network") {
                entry["network"] = body(NETWORK, &address.network_id)?;
            }
            Ok(entry)
        },
    )
}

fn floating_first(mut addresses: Vec<Address>) -> Vec<Address> {
    for of_port in addresses.chunk_by_mut(|one, next| one.port == next.port) {
        of_port.sort_by_key(|address| !address.is_floating());
    }
    addresses
}

fn console_urls(wanted: Option<&Value>) -> Result<Value> {
    let server = SERVER.physical()?;
    let url = |(console, protocol): &(&'static str, &str)| {
        let body = json!({"remote_console": {"protocol": protocol, "type": console}});
        let url = match server.request(Method::Post, "/remote-consoles").json(&body).call() {
            Ok(answer) => answer.text("/remote_console/url").to_owned(),
            Err(error) => format!("Cannot get console url: {error}"),
        };
        (*console, url)
    };
    Ok(CONSOLES.iter().filter(|(name, _)| wanted.is_none_or(|it| it == name)).map(url).collect())
}
