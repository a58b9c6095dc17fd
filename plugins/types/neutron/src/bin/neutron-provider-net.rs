//! `OS::Neutron::ProviderNet`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{NETWORK, PORT, SEGMENT, blockers, wiring};

/// A network that is carried on a chosen physical network.
#[derive(Properties)]
struct ProviderNet {
    /// How it is carried. Neutron cannot change that, so a new one replaces the network.
    #[property(one_of = ["local", "vlan", "vxlan", "gre", "geneve", "flat"], field = "provider:network_type")]
    network_type: String,
    /// For `flat` and `vlan`: the physical network. A new one replaces the network.
    #[property(field = "provider:physical_network")]
    physical_network: Option<String>,
    /// The number of its VLAN or tunnel. Default: a free one.
    #[property(update_allowed, field = "provider:segmentation_id")]
    segmentation_id: Option<String>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// Whether every project may use it.
    #[property(default = true, update_allowed)]
    shared: bool,
    /// Whether routers can have their gateways on it.
    #[property(default = false, update_allowed, field = "router:external")]
    router_external: bool,
    /// Whether it passes traffic.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// The default for port security on its ports.
    #[property(update_allowed, unset = true)]
    port_security_enabled: Option<bool>,
    /// The DNS zone of its ports, with a dot at the end.
    #[property(custom = "dns_domain", update_allowed, unset = "", needs = "dns-integration")]
    dns_domain: Option<String>,
    /// The availability zones that may host its DHCP service.
    #[property(type = "list", needs = "network_availability_zone")]
    availability_zone_hints: Vec<String>,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// The id of the project that is to own it. For administrators only.
    #[property(owner)]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct ProviderNetAttributes {
    /// Its status.
    #[attribute(live)]
    status: String,
    /// The ids of its subnets.
    #[attribute(live)]
    subnets: Vec<Value>,
    /// Its segments, the unnamed ones first.
    #[attribute(live)]
    segments: Vec<Value>,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for ProviderNet {
    const NAME: &str = "OS::Neutron::ProviderNet";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = NETWORK.extension("provider");
    const CAPABILITIES: &[Capability] = &[SEGMENT.allow_list(), PORT.allow_list()];
    type Attributes = ProviderNetAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        wiring::validate(draft)
    }

    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        Ok(Vec::from_iter(wiring::claim(draft)))
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let effects = rest::effects::<Self>(plan);
        // A server lists its addresses by the names of their networks.
        Ok(if plan.changes("name") { effects.spreading() } else { effects })
    }

    /// Any number will do for one that is left out, so it keeps its own.
    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        fields.omit_if("segmentation_id", Value::Null);
        Ok(())
    }

    fn delete(&self) -> Result<()> {
        blockers::delete_unless_in_use(&NETWORK, |it| blockers::ports_with("network_id", it.id()))
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        if name == "segments" { wiring::segments() } else { rest::attribute::<Self>(name) }
    }
}
