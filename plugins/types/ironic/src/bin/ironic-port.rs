//! `OS::Ironic::Port`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

const IRONIC: Kind =
    Kind::service("baremetal").vendor("Ironic").microversion("1.53").id_field("uuid");
const NODE: Kind =
    IRONIC.kind("node", "/nodes").list_key("nodes").constraint(Constraint::new("ironic.node"));
const BOND: Kind = IRONIC
    .kind("portgroup", "/portgroups")
    .list_key("portgroups")
    .constraint(Constraint::new("ironic.portgroup").noun("port group"));
const PORT: Kind = IRONIC
    .kind("port", "/ports")
    .list_key("ports")
    .list_path("/ports/detail")
    .marker(Marker::Entry("extra"))
    .unique(&["address"])
    .ignores_case()
    .changed_by(Update::JsonPatch("application/json"))
    .busy(&["is locked"])
    .deleted_at_once();

/// A network interface of a bare-metal node.
#[derive(Properties)]
struct Port {
    /// The name or id of the node. Ironic cannot move a port, so a change replaces it.
    #[property(refers = NODE, field = "node_uuid")]
    node: String,
    /// Its MAC address.
    #[property(update_allowed)]
    address: String,
    /// The name or id of the bond that it is part of.
    #[property(update_allowed, refers = BOND, field = "portgroup_uuid")]
    portgroup: Option<String>,
    /// The switch and the socket that it is plugged into.
    #[property(update_allowed, unset = {})]
    local_link_connection: Object,
    /// The physical network that it is on.
    #[property(update_allowed)]
    physical_network: Option<String>,
    /// Whether the node can boot through it. Default: yes.
    #[property(update_allowed, unset = true)]
    pxe_enabled: Option<bool>,
    /// Whether it is a smart NIC. Default: no.
    #[property(update_allowed, unset = false)]
    is_smartnic: Option<bool>,
    /// Further facts about it.
    #[property(update_allowed, unset = {})]
    extra: Object,
}

#[derive(Attributes)]
struct PortAttributes {
    /// Its MAC address.
    address: String,
    /// The id of its node.
    node_uuid: String,
    /// The id of its bond.
    portgroup_uuid: String,
    /// Where it is plugged in.
    local_link_connection: Object,
    /// Its physical network.
    physical_network: String,
    /// Whether the node can boot through it.
    pxe_enabled: bool,
    /// Whether it is a smart NIC.
    is_smartnic: bool,
    /// The further facts.
    extra: Object,
    /// What Ironic notes for itself.
    #[attribute(live)]
    internal_info: Object,
    /// All that Ironic says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Port {
    const NAME: &str = "OS::Ironic::Port";
    const KIND: Kind = PORT;
    type Attributes = PortAttributes;
}
