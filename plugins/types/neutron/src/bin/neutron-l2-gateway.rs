//! `OS::Neutron::L2Gateway`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::L2_GATEWAY;

/// Switches that bridge networks to VLANs outside the cloud. For administrators only.
#[derive(Properties)]
struct L2Gateway {
    /// Its name.
    #[property(update_allowed)]
    name: String,
    /// The switches.
    #[property(required, update_allowed)]
    devices: Vec<Device>,
}

/// One of them.
#[derive(Properties)]
struct Interface {
    /// Its name.
    name: String,
    /// Its VLANs. Default: the one that a connection names.
    #[property(type = "list")]
    segmentation_id: Vec<Value>,
}

/// One of them.
#[derive(Properties)]
struct Device {
    /// Its name.
    device_name: String,
    /// Its ports that take part.
    #[property(required)]
    interfaces: Vec<Interface>,
}

#[derive(Attributes)]
struct L2GatewayAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for L2Gateway {
    const NAME: &str = "OS::Neutron::L2Gateway";
    const KIND: Kind = L2_GATEWAY;
    type Attributes = L2GatewayAttributes;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let Some(mut devices) = fields.take("devices") else { return Ok(()) };
        let all = devices.as_array_mut().into_iter().flatten();
        // Neutron takes an empty list for a wrong one.
        for interface in all.flat_map(|device| device["interfaces"].as_array_mut()).flatten() {
            interface
                .as_object_mut()
                .into_iter()
                .for_each(|parts| parts.retain(|_, it| *it != json!([])));
        }
        fields.set("devices", devices);
        Ok(())
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        self.creating(fields)
    }
}
