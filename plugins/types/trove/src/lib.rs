//! What Trove's instances and clusters share.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::range::Range;
use neutron::{NETWORK, SUBNET, given};

/// Its collections.
pub const TROVE: Kind = Kind::service("database").vendor("Trove").enveloped();

/// One whose objects a type makes. They have no field for a marker.
pub const fn made(name: &'static str, path: &'static str) -> Kind {
    TROVE.kind(name, path).natural_key(&["name"]).key_repeats()
}

/// Nova's flavors, as Trove shows them.
pub const FLAVOR: Kind =
    TROVE.kind("flavor", "/flavors").id_field("str_id").constraint(Constraint::new("trove.flavor"));

const DATASTORE: Kind = TROVE.kind("datastore", "/datastores");

/// What the functions here need.
pub const CAPABILITIES: Capability =
    Capability::all(&[DATASTORE.allow_list(), NETWORK.allow_list(), SUBNET.allow_list()]);

/// The network of an instance. Trove takes one.
#[derive(Properties)]
pub struct Nic {
    /// The name or id of the network.
    #[property(custom = "neutron.network")]
    network: Option<String>,
    /// The IPv4 address there. Default: any.
    #[property(custom = "ip_addr")]
    fixed_ip: Option<String>,
    /// Not supported: Trove makes its own ports.
    #[property(custom = "neutron.port", unimplemented)]
    port: Option<String>,
}

impl Nic {
    /// As Trove takes it, with the subnet that an address is in.
    pub fn body(&self) -> Result<Value> {
        let network = references::find(&NETWORK, given(&self.network).unwrap_or_default())?;
        let Some(address) = given(&self.fixed_ip) else {
            return Ok(json!({"network_id": network}));
        };
        let has_it =
            |it: &&Value| Range::parse(it.text("cidr")).is_some_and(|it| it.contains(address));
        let subnets = SUBNET.list(&[("network_id", &network)])?;
        let subnet = subnets.iter().find(has_it).ok_or_else(|| {
            Error::invalid(format!("fixed_ip: no subnet of the network {network} has {address}"))
        })?;
        Ok(json!({"network_id": network, "subnet_id": subnet["id"], "ip_address": address}))
    }
}

/// Checks the list of networks at a path.
pub fn validate_networks(draft: &Draft, path: &str) -> Result<()> {
    match &draft.items(path)[..] {
        [nic] if !draft.get(nic).is_null() => draft.at_least_one(&[&format!("{nic}/network")]),
        [_, _, ..] => Err(Error::invalid("networks: Trove takes one at most")),
        _ => Ok(()),
    }
}

/// The claim on the address in the list of networks at a path. An instance keeps that for life.
pub fn address_claim(draft: &Draft, path: &str) -> Result<Option<Claim>> {
    let network = references::at(&NETWORK, draft, &format!("{path}/0/network"))?;
    let address = draft.get(&format!("{path}/0/fixed_ip")).as_str();
    Ok(network.zip(address).map(|(network, address)| {
        neutron::claims::address(&network, address, &neutron::claims::holder()).fixed()
    }))
}

/// Refuses a datastore or a version that the cloud does not offer.
pub fn validate_datastore(draft: &Draft) -> Result<()> {
    if draft.is_given("datastore_version") {
        draft.at_least_one(&["datastore_type"])?;
    }
    let mut offered = DATASTORE.list(&[])?;
    for property in ["datastore_type", "datastore_version"] {
        let Some(wanted) = draft.get(property).as_str().filter(|it| !it.is_empty()) else { break };
        let found = offered
            .iter()
            .find(|it| it["name"] == wanted || it["id"] == wanted)
            .ok_or_else(|| {
                let names = Vec::from_iter(offered.iter().map(|it| it.text("name"))).join(", ");
                Error::invalid(format!("{property}: the cloud has no {wanted:?}, only {names}"))
            })?;
        offered = found.items("versions").to_vec();
    }
    Ok(())
}

/// Trove wants a network that leads to a router.
pub fn order() -> Ordering {
    let mut ordering = neutron::order::after_routing();
    ordering.follow(neutron::order::ANY_SUBNET);
    ordering
}
