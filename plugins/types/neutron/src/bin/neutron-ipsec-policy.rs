//! `OS::Neutron::IPsecPolicy`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{IPSEC_POLICY, SITE_CONNECTION};

/// How a VPN tunnel's traffic is protected.
///
/// Neutron does not change one that a tunnel uses, so then a change replaces both.
#[derive(Properties)]
struct IpsecPolicy {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Which of the IPsec protocols is used.
    #[property(default = "esp", one_of = ["esp", "ah", "ah-esp"])]
    transform_protocol: String,
    /// Whether whole packets are wrapped, or only their contents.
    #[property(default = "tunnel", one_of = ["tunnel", "transport"])]
    encapsulation_mode: String,
    /// What proves that a packet is whole. Recent releases of Neutron have dropped the default, so give one.
    #[property(default = "sha1", one_of = ["sha1", "sha256", "sha384", "sha512", "aes-xcbc", "aes-cmac"])]
    auth_algorithm: String,
    /// What hides its contents.
    #[property(default = "aes-128")]
    #[property(one_of = [
        "3des", "aes-128", "aes-192", "aes-256", "aes-128-ccm-8", "aes-192-ccm-8", "aes-256-ccm-8",
        "aes-128-ccm-12", "aes-192-ccm-12", "aes-256-ccm-12", "aes-128-ccm-16", "aes-192-ccm-16",
        "aes-256-ccm-16", "aes-128-gcm-8", "aes-192-gcm-8", "aes-256-gcm-8", "aes-128-gcm-12",
        "aes-192-gcm-12", "aes-256-gcm-12", "aes-128-gcm-16", "aes-192-gcm-16", "aes-256-gcm-16",
        "aes-128-ctr", "aes-192-ctr", "aes-256-ctr"
    ])]
    encryption_algorithm: String,
    /// The Diffie-Hellman group for fresh keys.
    #[property(default = "group5")]
    #[property(one_of = [
        "group2", "group5", "group14", "group15", "group16", "group17", "group18", "group19", "group20",
        "group21", "group22", "group23", "group24", "group25", "group26", "group27", "group28", "group29",
        "group30", "group31"
    ])]
    pfs: String,
    /// How long a key lasts.
    lifetime: Option<Lifetime>,
}

/// Its parts.
#[derive(Properties)]
struct Lifetime {
    /// What it is counted in.
    #[property(default = "seconds", one_of = ["seconds", "kilobytes"])]
    units: String,
    /// How many of those.
    #[property(default = 3600)]
    value: i64,
}

#[derive(Attributes)]
struct IpsecPolicyAttributes {
    /// Its `auth_algorithm`.
    auth_algorithm: String,
    /// Its `description`.
    description: String,
    /// Its `encapsulation_mode`.
    encapsulation_mode: String,
    /// Its `encryption_algorithm`.
    encryption_algorithm: String,
    /// Its `lifetime`.
    lifetime: Object,
    /// Its `name`.
    name: String,
    /// Its `pfs`.
    pfs: String,
    /// The id of its project.
    tenant_id: String,
    /// Its `transform_protocol`.
    transform_protocol: String,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for IpsecPolicy {
    const NAME: &str = "OS::Neutron::IPsecPolicy";
    const KIND: Kind = IPSEC_POLICY;
    const CAPABILITIES: &[Capability] = &[SITE_CONNECTION.allow_list()];
    type Attributes = IpsecPolicyAttributes;

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        neutron_types::vpn::plan_policy(self, plan, "ipsecpolicy_id")
    }
}
