//! The entries of `networks`.

use cresset_sdk::prelude::*;
use neutron::order;
use neutron::ports::Extras;
use nova::given;
use nova::nics::{Deviation, Nic, Plugged, STATED_ADDRESS};

use crate::properties::NovaServer;
use crate::validate::known_items;

const NETWORKS: &str = "networks";

/// An interface: a port that exists, or one to be made on a network or a subnet.
#[derive(Default, Properties)]
pub struct Network {
    /// The name or id of a port that exists. A replacement of the server takes it over.
    #[property(custom = "neutron.port")]
    port: Option<String>,
    /// The name or id of the network to make a port on.
    #[property(custom = "neutron.network")]
    network: Option<String>,
    /// The old name of `network`.
    #[property(hidden, custom = "neutron.network")]
    uuid: Option<String>,
    /// The name or id of the subnet to make a port in.
    subnet: Option<String>,
    /// The address of the new port.
    #[property(custom = "ip_addr")]
    fixed_ip: Option<String>,
    /// More settings for the new port.
    #[property(update_allowed)]
    port_extra_properties: Option<Extras>,
    /// The id of a floating IP to point at the port. It needs `port`, `subnet` or
    /// `port_extra_properties`.
    floating_ip: Option<String>,
    /// The name by which the guest finds the interface in its metadata.
    tag: Option<String>,
    /// `none` for no interface, or `auto` for one on a network of Nova's choice. It must
    /// be the only key of the only entry.
    #[property(update_allowed, one_of = ["none", "auto"])]
    allocate_network: Option<String>,
}

impl Network {
    fn nic(&self) -> Option<Nic> {
        let owned = |text| given(text).map(From::from);
        let nic = Nic {
            port: owned(&self.port),
            network: owned(&self.network).or_else(|| owned(&self.uuid)),
            subnet: owned(&self.subnet),
            fixed_ip: owned(&self.fixed_ip),
            floating_ip: owned(&self.floating_ip),
            tag: owned(&self.tag),
            fields: self.port_extra_properties.to_value(),
        };
        (given(&self.allocate_network) != Some("none")).then_some(nic)
    }

    /// The entry that describes a port which deviates from this one.
    fn observed(&self, deviation: &Deviation) -> Value {
        let mut entry = self.to_value();
        if deviation.is_unbound {
            entry["floating_ip"] = Value::Null;
        }
        for (field, live) in &deviation.fields {
            let extras = &mut entry["port_extra_properties"];
            match field.as_str() {
                _ if extras.at("value_specs").get(field).is_some() => {
                    extras["value_specs"][field] = live.clone();
                }
                "qos_policy_id" => extras["qos_policy"] = live.clone(),
                _ => extras[field] = live.clone(),
            }
        }
        entry.without_nulls()
    }
}

impl NovaServer {
    pub fn nics(&self) -> Vec<Nic> {
        if self.networks.is_empty() {
            return vec![Nic::any()];
        }
        self.networks.iter().filter_map(Network::nic).collect()
    }

    /// The entries that the server has, then its other ports, if that is not what was asked for.
    pub fn drifted_networks(&self, plugged: &Plugged) -> Option<Value> {
        let is_intact = |it: &Option<Deviation>| *it == Some(Deviation::default());
        // Without entries, the template says nothing against further ports.
        let has_no_others = plugged.others.is_empty() || self.networks.is_empty();
        if has_no_others && plugged.entries.iter().all(is_intact) {
            return None;
        }
        let unstated = [Network { allocate_network: Some("auto".into()), ..Network::default() }];
        let written = if self.networks.is_empty() { &unstated[..] } else { &self.networks };
        let pairs = written.iter().zip(&plugged.entries);
        let present = pairs.filter_map(|(entry, port)| Some(entry.observed(port.as_ref()?)));
        let others = plugged.others.iter().map(|port| json!({"port": port}));
        let entries = Vec::from_iter(present.chain(others));
        Some(if entries.is_empty() {
            json!([{"allocate_network": "none"}])
        } else {
            entries.into()
        })
    }
}

/// The interfaces that a draft asks for, with none for each that is not known yet.
pub fn known_nics(draft: &Draft) -> Result<Vec<Option<Nic>>> {
    let mut nics = Vec::new();
    for item in draft.items(NETWORKS) {
        match draft.known::<Network>(&item)? {
            Some(entry) => nics.extend(entry.nic().map(Some)),
            None => nics.push(None),
        }
    }
    if draft.items(NETWORKS).is_empty() {
        nics.push(draft.is_known(NETWORKS).then(Nic::any));
    }
    Ok(nics)
}

pub fn validate(draft: &mut Draft) -> Result<()> {
    let entries = draft.items(NETWORKS).len();
    for item in known_items(draft, NETWORKS) {
        let at = |key: &str| format!("{item}/{key}");
        draft.rename(&at("uuid"), &at("network"))?;
        let (port, network, subnet) = (at("port"), at("network"), at("subnet"));
        let (allocate, extras) = (at("allocate_network"), at("port_extra_properties"));
        draft.at_least_one(&[&network, &port, &subnet, &allocate])?;
        draft.at_most_one(&[&at("fixed_ip"), &port])?;
        draft.at_most_one(&["security_groups", &port])?;
        if draft.is_given(&at("floating_ip")) {
            let why = "a floating IP needs a port that exists before the server";
            draft.at_least_one(&[&port, &subnet, &extras]).map_err(|error| error.context(why))?;
        }
        for other in ["port", "network", "subnet", "fixed_ip", "floating_ip", "tag"].map(at) {
            draft.at_most_one(&[&allocate, &other])?;
        }
        draft.at_most_one(&[&allocate, &extras])?;
        if draft.is_given(&allocate) && entries > 1 {
            return Err(Error::invalid("with \"allocate_network\", \"networks\" takes one entry"));
        }
        if draft.is_given(&port) && draft.is_given(&extras) {
            draft.warn("\"port_extra_properties\" has no effect on a port that exists");
        }
    }
    Ok(())
}

/// A port gets its address from a subnet, and a floating IP needs a route to the port.
pub fn order(draft: &Draft) -> Ordering {
    let mut ordering = Ordering::new();
    if draft.items(NETWORKS).is_empty() {
        ordering.follow(order::ANY_SUBNET);
    }
    for item in draft.items(NETWORKS) {
        let (network, uuid) = (format!("{item}/network"), format!("{item}/uuid"));
        if draft.is_given(&network) || draft.is_given(&uuid) {
            order::follow_subnets(&mut ordering, draft, &[&network, &uuid]);
        } else {
            ordering.follow(order::ANY_SUBNET);
        }
        if draft.is_given(&format!("{item}/floating_ip")) {
            order::follow_routing(&mut ordering);
        }
        if let Some(label) = order::binding_of(draft, &format!("{item}/port")) {
            ordering.follow(label);
        }
    }
    let items = draft.items(NETWORKS);
    let gives = |item: &String, key| draft.is_given(&format!("{item}/{key}"));
    if items.iter().any(|item| gives(item, "fixed_ip")) {
        ordering.provide(STATED_ADDRESS);
    } else if items.is_empty() || !items.iter().all(|item| gives(item, "port")) {
        ordering.follow(STATED_ADDRESS);
    }
    ordering
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(networks: Value) -> String {
        validate(&mut Draft::new(json!({NETWORKS: networks}), &[])).unwrap_err().to_string()
    }

    #[test]
    fn an_entry_that_cannot_work_is_refused_by_its_place() {
        let expected = "\"networks.1.fixed_ip\" and \"networks.1.port\" cannot be given together";
        assert_eq!(refusal(json!([{"port": "p"}, {"port": "q", "fixed_ip": "::1"}])), expected);
        assert!(refusal(json!([{"fixed_ip": "::1"}])).ends_with("must be given"));
        assert!(
            refusal(json!([{"network": "n", "floating_ip": "f"}])).starts_with("a floating IP")
        );
        assert!(refusal(json!([{"allocate_network": "auto", "tag": "t"}])).contains("together"));
        assert!(
            refusal(json!([{"allocate_network": "auto"}, {"port": "p"}])).contains("one entry")
        );
    }

    #[test]
    fn a_port_that_is_not_made_yet_still_clashes_with_security_groups() {
        let values = json!({NETWORKS: [{"port": null}], "security_groups": ["web"]});
        assert!(validate(&mut Draft::new(values, &["/networks/0/port"])).is_err());
    }

    #[test]
    fn the_old_name_of_a_network_is_translated() {
        let mut draft = Draft::new(json!({NETWORKS: [{"uuid": "n"}]}), &[]);
        validate(&mut draft).unwrap();
        assert_eq!(*draft.get(NETWORKS), json!([{"network": "n"}]));
    }
}
