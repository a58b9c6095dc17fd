//! `OS::Neutron::L2GatewayConnection`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{L2_CONNECTION, L2_GATEWAY, NETWORK};

/// Bridges a network through an L2 gateway. For administrators only.
#[derive(Properties)]
struct L2GatewayConnection {
    /// The name or id of the gateway.
    #[property(refers = L2_GATEWAY)]
    l2_gateway_id: String,
    /// The name or id of the network.
    #[property(refers = NETWORK)]
    network_id: String,
    /// The VLAN outside, unless the gateway's ports have theirs.
    segmentation_id: Option<String>,
}

#[derive(Attributes)]
struct L2GatewayConnectionAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for L2GatewayConnection {
    const NAME: &str = "OS::Neutron::L2GatewayConnection";
    const KIND: Kind = L2_CONNECTION;
    type Attributes = L2GatewayConnectionAttributes;
}
