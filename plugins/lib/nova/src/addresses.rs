//! A server's addresses, in the shapes of the attributes that show them.

use cresset_sdk::prelude::*;

const MAC: &str = "OS-EXT-IPS-MAC:mac_addr";
const TYPE: &str = "OS-EXT-IPS:type";

/// Each of a server's addresses with its network's name, in Nova's order.
fn entries(server: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let networks = server.at("addresses").as_object().into_iter().flatten();
    networks.flat_map(|(name, list)| list.items("").iter().map(move |entry| (name, entry)))
}

/// The hardware address behind each of a server's addresses, in Nova's order.
pub(crate) fn macs(server: &Value) -> Vec<&str> {
    entries(server).map(|(_, entry)| entry.text(MAC)).collect()
}

/// The first address on the network whose name sorts last, which is the one that Heat picks.
pub fn first(addresses: &[Address]) -> Option<&str> {
    let last = addresses.iter().map(|address| &address.network_name).max()?;
    addresses.iter().find(|it| it.network_name == *last).map(|it| it.addr.as_str())
}

/// One address of a server.
#[derive(Debug, Clone, Properties)]
pub struct Address {
    /// The address.
    pub addr: String,
    /// 4 or 6.
    pub version: u16,
    /// The port's hardware address.
    pub mac: String,
    /// `fixed` or `floating`.
    pub kind: String,
    /// The port's id.
    pub port: String,
    /// The network's id.
    pub network_id: String,
    /// The network's name.
    pub network_name: String,
    /// The ids of the port's subnets.
    pub subnet_ids: Vec<String>,
}

impl Address {
    /// Whether it is a floating IP's.
    pub fn is_floating(&self) -> bool {
        self.kind == "floating"
    }

    /// As Nova shows it, with its port.
    pub fn shown(&self) -> Value {
        json!({
            "addr": self.addr,
            "version": self.version,
            MAC: self.mac,
            TYPE: self.kind,
            "port": self.port,
        })
    }
}

/// The addresses of a server that has these ports, in Nova's order.
pub(crate) fn of(server: &Value, ports: &[Value]) -> Vec<Address> {
    let address = |(name, entry): (&String, &Value)| {
        let port = ports.iter().find(|port| port.text("mac_address") == entry.text(MAC))?;
        Some(Address {
            addr: entry.text("addr").to_owned(),
            version: version(entry.text("addr")),
            mac: entry.text(MAC).to_owned(),
            kind: entry.text(TYPE).to_owned(),
            port: port.text("id").to_owned(),
            network_id: port.text("network_id").to_owned(),
            network_name: name.clone(),
            subnet_ids: subnet_ids(port),
        })
    };
    entries(server).filter_map(address).collect()
}

fn version(address: &str) -> u16 {
    if address.contains(':') { 6 } else { 4 }
}

fn subnet_ids(port: &Value) -> Vec<String> {
    port.items("fixed_ips").iter().map(|ip| ip.text("subnet_id").to_owned()).collect()
}

/// The addresses with the fixed ones that these ports have by now. A port that is missing
/// or has none is in the middle of a handover, and counts as it was.
pub(crate) fn following(addresses: &[Address], ports: &[Value]) -> Vec<Address> {
    let follow = |of_port: &[Address]| {
        let [sample, ..] = of_port else { return Vec::new() };
        let port = ports.iter().find(|port| port["id"] == sample.port).unwrap_or(&Value::Null);
        let mut live =
            Vec::from_iter(port.items("fixed_ips").iter().map(|ip| ip.text("ip_address")));
        if live.is_empty() {
            return of_port.to_vec();
        }
        let fixed = |addr: &str| Address {
            addr: addr.to_owned(),
            version: version(addr),
            kind: "fixed".to_owned(),
            ..sample.clone()
        };
        // A new address takes the place of the old one, so that indexes into the list hold.
        let place = |addr: &&str| {
            let same = of_port.iter().position(|it| it.addr == *addr);
            let alike = || of_port.iter().position(|it| it.version == version(addr));
            same.or_else(alike).unwrap_or(usize::MAX)
        };
        live.sort_by_key(place);
        let floating = of_port.iter().filter(|it| it.is_floating()).cloned();
        let all = live.into_iter().map(fixed).chain(floating);
        all.map(|address| Address { subnet_ids: subnet_ids(port), ..address }).collect()
    };
    addresses.chunk_by(|one, next| one.port == next.port).flat_map(follow).collect()
}

/// Lists a floating IP after the other addresses of its port, unless it is listed.
pub(crate) fn add_floating(addresses: &mut Vec<Address>, port: &str, floating_ip: &str) {
    let last = addresses.iter().enumerate().rfind(|(_, it)| it.port == port);
    if let Some((at, last)) = last.filter(|_| addresses.iter().all(|it| it.addr != floating_ip)) {
        let (addr, kind) = (floating_ip.to_owned(), "floating".to_owned());
        let floating = Address { version: version(&addr), addr, kind, ..last.clone() };
        addresses.insert(at + 1, floating);
    }
}

/// A map from each network's name, and from its id, to what `show` makes of its addresses.
pub fn by_network(
    addresses: &[Address],
    mut show: impl FnMut(&Address) -> Result<Value>,
) -> Result<Value> {
    let mut networks = Object::new();
    for address in addresses {
        let shown = show(address)?;
        for key in [&address.network_name, &address.network_id] {
            if let Value::Array(list) = networks.entry(key).or_insert_with(|| json!([])) {
                list.push(shown.clone());
            }
        }
    }
    Ok(networks.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server() -> Value {
        let entry = |addr: &str, mac: &str| json!({"addr": addr, MAC: mac, TYPE: "fixed"});
        json!({"addresses": {
            "front": [entry("10.0.0.4", "aa"), entry("fd00::4", "aa")],
            "back": [entry("10.1.0.4", "bb")],
        }})
    }

    #[test]
    fn the_first_address_is_on_the_network_that_sorts_last() {
        let port = |mac| json!({"id": mac, "mac_address": mac});
        assert_eq!(first(&of(&server(), &["aa", "bb"].map(port))), Some("10.0.0.4"));
        assert_eq!(first(&[]), None);
    }

    #[test]
    fn fixed_addresses_follow_their_port_unless_it_has_none() {
        let port = |addresses: &[&str]| {
            let fixed_ips = Value::from_iter(addresses.iter().map(|it| json!({"ip_address": it})));
            [json!({"id": "p", "mac_address": "aa", "fixed_ips": fixed_ips})]
        };
        let known = of(&server(), &port(&[]));
        let after =
            |live| Vec::from_iter(following(&known, &port(live)).into_iter().map(|it| it.addr));
        assert_eq!(after(&["10.0.0.9", "fd00::4"]), ["10.0.0.9", "fd00::4"]);
        assert_eq!(after(&["fd00::4", "10.0.0.4"]), ["10.0.0.4", "fd00::4"]);
        assert_eq!(after(&[]), ["10.0.0.4", "fd00::4"]);
    }

    #[test]
    fn a_network_is_listed_by_name_and_id_and_a_detached_port_not_at_all() {
        let ports = [json!({"id": "p", "mac_address": "aa", "network_id": "n"})];
        let versions = by_network(&of(&server(), &ports), |address| Ok(address.version.into()));
        assert_eq!(versions.unwrap(), json!({"front": [4, 6], "n": [4, 6]}));
    }
}
