//! `OS::Neutron::NetworkGateway`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

const WHY: &str = "Neutron has dropped network gateways; use OS::Neutron::L2Gateway";

/// A bridge to a network outside. It cannot be made: Neutron has dropped network gateways; use OS::Neutron::L2Gateway.
#[derive(Properties)]
struct NetworkGateway {
    /// Has no effect.
    #[property(default = [], update_allowed)]
    connections: Vec<Connections>,
    /// Has no effect.
    #[property(required, length(min = 1), update_allowed)]
    devices: Vec<Devices>,
    /// Has no effect.
    #[property(update_allowed)]
    name: Option<String>,
}

/// One of them.
#[derive(Properties)]
struct Connections {
    /// Has no effect.
    #[property(custom = "neutron.network")]
    network: String,
    /// Has no effect.
    #[property(custom = "neutron.network", hidden)]
    network_id: Option<String>,
    /// Has no effect.
    #[property(range(min = 0, max = 4094))]
    segmentation_id: Option<i64>,
    /// Has no effect.
    #[property(default = "flat", one_of = ["flat", "vlan"])]
    segmentation_type: String,
}

/// One of them.
#[derive(Properties)]
struct Devices {
    /// Has no effect.
    id: String,
    /// Has no effect.
    interface_name: String,
}

#[derive(Attributes)]
struct NetworkGatewayAttributes {
    /// Has no value.
    default: String,
}

#[resource]
impl Resource for NetworkGateway {
    const NAME: &str = "OS::Neutron::NetworkGateway";
    const SERVICE: &str = neutron::SERVICE;
    const EXTENSION: &str = "network-gateway";
    const SUPPORT: Support = Support::unsupported(WHY);
    type Attributes = NetworkGatewayAttributes;

    fn validate(_: &mut Draft) -> Result<()> {
        bygone::refuse(WHY)
    }

    fn create(&self) -> Result<Outcome> {
        Err(Error::invalid(WHY))
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
