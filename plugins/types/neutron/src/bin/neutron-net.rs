//! `OS::Neutron::Net`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::agents::DHCP;
use neutron::{NETWORK, PORT, QOS_POLICY, SEGMENT, SERVICE, blockers, wiring};

/// A virtual layer 2 network.
#[derive(Properties)]
struct Net {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// Whether it passes traffic.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// Whether every project may use it. Usually for administrators only.
    #[property(default = false, update_allowed)]
    shared: bool,
    /// The id of the project that is to own it. For administrators only.
    #[property(owner)]
    tenant_id: Option<String>,
    /// The ids of the DHCP agents that serve it. For administrators only.
    #[property(type = "list", update_allowed, local, needs = "dhcp_agent_scheduler")]
    dhcp_agent_ids: Vec<String>,
    /// The default for port security on its ports.
    #[property(update_allowed, unset = true)]
    port_security_enabled: Option<bool>,
    /// The name or id of a QoS policy.
    #[property(refers = QOS_POLICY, field = "qos_policy_id", update_allowed, needs = "qos")]
    qos_policy: Option<String>,
    /// The DNS zone of its ports, with a dot at the end.
    #[property(custom = "dns_domain", update_allowed, unset = "", needs = "dns-integration")]
    dns_domain: Option<String>,
    /// The availability zones that may host its DHCP service.
    #[property(type = "list", needs = "network_availability_zone")]
    availability_zone_hints: Vec<String>,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// Further fields for Neutron, such as `mtu`, sent as they are.
    #[property(default = {}, update_allowed, extra)]
    value_specs: Object,
}

#[derive(Attributes)]
struct NetAttributes {
    /// Its name.
    name: String,
    /// Whether it passes traffic.
    admin_state_up: bool,
    /// The id of the project that owns it.
    tenant_id: String,
    /// The largest packet that it carries, in bytes.
    mtu: u32,
    /// The default for port security on its ports.
    port_security_enabled: bool,
    /// The id of its QoS policy.
    qos_policy_id: String,
    /// Its status.
    #[attribute(live)]
    status: String,
    /// The ids of its subnets.
    #[attribute(live)]
    subnets: Vec<Value>,
    /// Whether all its ports share one broadcast domain.
    #[attribute(live)]
    l2_adjacency: bool,
    /// Its segments, the unnamed ones first.
    #[attribute(live)]
    segments: Vec<Value>,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Net {
    const NAME: &str = "OS::Neutron::Net";
    const KIND: Kind = NETWORK;
    const EXTRA_FIELDS: &[&str] = &["description", "mtu"];
    const CAPABILITIES: &[Capability] = &[
        NETWORK.allow("GET", "/{own:network|ref}/dhcp-agents"),
        Capability::route(SERVICE, "POST", "/agents/{ref}/dhcp-networks").undone_by_delete(),
        Capability::route(SERVICE, "DELETE", "/agents/*/dhcp-networks/{own:network}"),
        SEGMENT.allow_list(),
        PORT.allow_list(),
    ];
    type Attributes = NetAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        rest::keep_properties_out_of_extra::<Self>(draft)
    }

    fn created(&self, network: &Handle) -> Result<()> {
        if self.dhcp_agent_ids.is_empty() {
            Ok(())
        } else {
            DHCP.assign(network, &self.dhcp_agent_ids)
        }
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let effects = rest::effects::<Self>(plan);
        // A server lists its addresses by the names of their networks.
        Ok(if plan.changes("name") { effects.spreading() } else { effects })
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        let assign = |_| DHCP.assign(&NETWORK.physical()?, &self.dhcp_agent_ids);
        fields.get("dhcp_agent_ids").map_or(Ok(()), assign)
    }

    fn delete(&self) -> Result<()> {
        blockers::delete_unless_in_use(&NETWORK, |it| blockers::ports_with("network_id", it.id()))
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        DHCP.observe("dhcp_agent_ids", &NETWORK, drift)
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        if name == "segments" { wiring::segments() } else { rest::attribute::<Self>(name) }
    }
}
