//! `OS::Octavia::LoadBalancer`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::SUBNET;
use octavia_types::{AVAILABILITY_ZONE, FLAVOR, LOAD_BALANCER};

/// An address that spreads its traffic over back ends.
#[derive(Properties)]
struct LoadBalancer {
    /// The name or id of the subnet that its address is on.
    #[property(refers = SUBNET, field = "vip_subnet_id")]
    vip_subnet: String,
    /// Its address. Default: one that Neutron picks.
    #[property(custom = "ip_addr")]
    vip_address: Option<String>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(default = "", update_allowed)]
    description: String,
    /// Whether it passes traffic.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// The driver that runs it. Default: the cloud's.
    provider: Option<String>,
    /// The name or id of its flavor.
    #[property(refers = FLAVOR, field = "flavor_id")]
    flavor: Option<String>,
    /// The name of one of Octavia's availability zones.
    #[property(refers = AVAILABILITY_ZONE)]
    availability_zone: Option<String>,
    /// The id of the project that is to own it. For administrators only.
    #[property(custom = "keystone.project", owner, field = "project_id")]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct LoadBalancerAttributes {
    /// Its address.
    vip_address: String,
    /// The id of the port that has its address.
    vip_port_id: String,
    /// The id of the subnet that its address is on.
    vip_subnet_id: String,
    /// The id of its flavor.
    flavor_id: String,
    /// Its pools, each as a map with an `id`.
    #[attribute(live)]
    pools: Vec<Value>,
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for LoadBalancer {
    const NAME: &str = "OS::Octavia::LoadBalancer";
    const KIND: Kind = LOAD_BALANCER;
    const CAPABILITIES: &[Capability] = &[neutron::claims::RIGHTS];
    type Attributes = LoadBalancerAttributes;

    fn planning(&self, changes: &mut Changes) -> Result<()> {
        let address = context::attributes()["vip_address"].take();
        changes.strike_if("vip_address", |new| new.is_null() || rest::satisfies(&address, new));
        if changes.has("provider") {
            let provider = rest::object::show(&LOAD_BALANCER)?["provider"].take();
            changes.strike_if("provider", |new| new.text("").is_empty() || *new == provider);
        }
        Ok(())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let body = rest::object::show(&LOAD_BALANCER)?;
        if held {
            let (network, address) = (body.text("vip_network_id"), body.text("vip_address"));
            let claim = || {
                neutron::claims::address(network, address, body.text("id"))
                    .on(body.text("vip_subnet_id"))
                    .whole()
                    .fixed()
            };
            return Ok(Vec::from_iter((!body.is_null()).then(claim)));
        }
        let subnet = rest::references::at(&SUBNET, draft, "vip_subnet")?.unwrap_or_default();
        match (
            rest::references::listed(&SUBNET, &subnet)?.text("network_id"),
            draft.get("vip_address").text(""),
        ) {
            ("", _) | (_, "") => Ok(Vec::new()),
            (network, address) => {
                neutron::claims::wanted_address(network, address, &neutron::claims::holder())
            }
        }
    }
}
