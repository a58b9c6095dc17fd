//! `OS::Neutron::IPsecSiteConnection`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{IKE_POLICY, IPSEC_POLICY, SITE_CONNECTION, VPN_SERVICE};

/// A VPN tunnel to another site.
#[derive(Properties)]
struct IpsecSiteConnection {
    /// The name or id of the service at our end.
    #[property(refers = VPN_SERVICE)]
    vpnservice_id: String,
    /// The name or id of its IKE policy.
    #[property(refers = IKE_POLICY)]
    ikepolicy_id: String,
    /// The name or id of its IPsec policy.
    #[property(refers = IPSEC_POLICY)]
    ipsecpolicy_id: String,
    /// The address or host name of the far end.
    peer_address: String,
    /// What the far end calls itself.
    peer_id: String,
    /// The ranges behind it.
    #[property(required, items(custom = "net_cidr"))]
    peer_cidrs: Vec<String>,
    /// The key that both ends know.
    #[property(sensitive)]
    psk: String,
    /// Whether our end also opens the tunnel.
    #[property(default = "bi-directional", one_of = ["bi-directional", "response-only"])]
    initiator: String,
    /// The largest packet that it carries.
    #[property(default = 1500)]
    mtu: i64,
    /// How a dead peer is noticed.
    dpd: Option<Detection>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Whether it is up.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
}

/// Its parts.
#[derive(Properties)]
struct Detection {
    /// What happens then.
    #[property(default = "hold", one_of = ["clear", "disabled", "hold", "restart", "restart-by-peer"])]
    actions: String,
    /// Seconds between two probes.
    #[property(default = 30)]
    interval: i64,
    /// Seconds without an answer.
    #[property(default = 120)]
    timeout: i64,
}

#[derive(Attributes)]
struct IpsecSiteConnectionAttributes {
    /// Its status.
    #[attribute(live)]
    status: String,
    /// Its key.
    #[attribute(sensitive)]
    psk: String,
    /// How the ends prove who they are.
    auth_mode: String,
    /// How its routes are known.
    route_mode: String,
    /// Its `admin_state_up`.
    #[attribute(type = "string")]
    admin_state_up: Value,
    /// Its `description`.
    description: String,
    /// Its `dpd`.
    dpd: Object,
    /// Its `ikepolicy_id`.
    ikepolicy_id: String,
    /// Its `initiator`.
    initiator: String,
    /// Its `ipsecpolicy_id`.
    ipsecpolicy_id: String,
    /// Its `mtu`.
    #[attribute(type = "string")]
    mtu: Value,
    /// Its `name`.
    name: String,
    /// Its `peer_address`.
    peer_address: String,
    /// Its `peer_cidrs`.
    peer_cidrs: Vec<Value>,
    /// Its `peer_id`.
    peer_id: String,
    /// The id of its project.
    tenant_id: String,
    /// Its `vpnservice_id`.
    vpnservice_id: String,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for IpsecSiteConnection {
    const NAME: &str = "OS::Neutron::IPsecSiteConnection";
    const KIND: Kind = SITE_CONNECTION;
    type Attributes = IpsecSiteConnectionAttributes;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        if let Some(dpd) = &self.dpd {
            fields.set(
                "dpd",
                json!({"action": dpd.actions, "interval": dpd.interval, "timeout": dpd.timeout}),
            );
        }
        Ok(())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let mut value = rest::attribute::<Self>(name)?;
        value.as_object_mut().map(|fields| fields.shift_remove("psk"));
        Ok(value)
    }
}
