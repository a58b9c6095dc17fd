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
pub fn first(server: &Value) -> Option<&str> {
    let last = entries(server).map(|(name, _)| name).max()?;
    entries(server).find(|(name, _)| *name == last).map(|(_, entry)| entry.text("addr"))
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
        let subnets = port.items("fixed_ips").iter().map(|ip| ip.text("subnet_id").to_owned());
        Some(Address {
            addr: entry.text("addr").to_owned(),
            version: if entry.text("addr").contains(':') { 6 } else { 4 },
            mac: entry.text(MAC).to_owned(),
            kind: entry.text(TYPE).to_owned(),
            port: port.text("id").to_owned(),
            network_id: port.text("network_id").to_owned(),
            network_name: name.clone(),
            subnet_ids: subnets.collect(),
        })
    };
    entries(server).filter_map(address).collect()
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
        assert_eq!(first(&server()), Some("10.0.0.4"));
        assert_eq!(first(&json!({"addresses": {"empty": []}})), None);
    }

    #[test]
    fn a_network_is_listed_by_name_and_id_and_a_detached_port_not_at_all() {
        let ports = [json!({"id": "p", "mac_address": "aa", "network_id": "n"})];
        let versions = by_network(&of(&server(), &ports), |address| Ok(address.version.into()));
        assert_eq!(versions.unwrap(), json!({"front": [4, 6], "n": [4, 6]}));
    }
}
