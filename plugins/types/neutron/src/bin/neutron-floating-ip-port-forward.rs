//! `OS::Neutron::FloatingIPPortForward`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{FORWARDER, PORT, PORT_FORWARDING, order};

/// Sends one port of a floating IP to a port of a server.
#[derive(Properties)]
struct FloatingIpPortForward {
    /// The id or the address of the floating IP.
    #[property(refers = FORWARDER, parent)]
    floating_ip: String,
    /// What is forwarded.
    #[property(one_of = ["tcp", "udp", "icmp", "icmp6", "sctp", "dccp"], update_allowed)]
    protocol: String,
    /// The port that clients connect to.
    #[property(range(min = 1, max = 65535), update_allowed)]
    external_port: i64,
    /// The name or id of the Neutron port that gets the traffic.
    #[property(update_allowed, refers = PORT, field = "internal_port_id")]
    internal_port: String,
    /// Which of its addresses.
    #[property(custom = "ip_addr", update_allowed)]
    internal_ip_address: String,
    /// The port there. Default: `external_port`.
    #[property(range(min = 1, max = 65535), update_allowed, field = "internal_port", unwatched)]
    internal_port_number: Option<i64>,
}

#[derive(Attributes)]
struct FloatingIpPortForwardAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

impl FloatingIpPortForward {
    fn number(&self) -> i64 {
        self.internal_port_number.unwrap_or(self.external_port)
    }
}

#[resource]
impl Rest for FloatingIpPortForward {
    const NAME: &str = "OS::Neutron::FloatingIPPortForward";
    const KIND: Kind = PORT_FORWARDING;
    type Attributes = FloatingIpPortForwardAttributes;

    fn order(_: &Draft) -> Result<Ordering> {
        Ok(order::after_routing())
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.set("internal_port_number", self.number());
        Ok(())
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        // Neutron checks the inner parts against each other, so it is given them all.
        if !fields.is_empty() {
            fields.set("internal_port", &*self.internal_port);
            fields.set("internal_ip_address", &*self.internal_ip_address);
            fields.set("internal_port_number", self.number());
        }
        Ok(())
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        if drift.is_own() {
            drift.compare_with(
                "internal_port_number",
                &drift.body["internal_port"].clone(),
                &self.number().into(),
            );
        }
        Ok(())
    }
}
