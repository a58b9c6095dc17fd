//! `OS::Nova::FloatingIP`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{FLOATING_IP, NETWORK, external, order};

/// A public address.
#[derive(Properties)]
struct FloatingIp {
    /// The name or id of the external network that it comes from. Default: the cloud's only one.
    #[property(refers = NETWORK, field = "floating_network_id")]
    pool: Option<String>,
}

#[derive(Attributes)]
struct AddressAttributes {
    /// The address.
    #[attribute(from = "floating_ip_address")]
    ip: String,
    /// The id of its network.
    #[attribute(from = "floating_network_id")]
    pool: String,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for FloatingIp {
    const NAME: &str = "OS::Nova::FloatingIP";
    const SUPPORT: Support = Support::hidden("Use OS::Neutron::FloatingIP.");
    const KIND: Kind = FLOATING_IP.tags_path("");
    type Attributes = AddressAttributes;

    fn order(_: &Draft) -> Result<Ordering> {
        Ok(order::after_routing())
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        if fields.get("pool").is_none() {
            fields.send("floating_network_id", external::network()?);
        }
        Ok(())
    }

    /// Leaving the network out is no reason to give up the address.
    fn planning(&self, changes: &mut Changes) -> Result<()> {
        changes.strike_if("pool", |new| new.text("").is_empty());
        Ok(())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(AddressAttributes::pick(&rest::object::show(&FLOATING_IP)?, name))
    }
}
