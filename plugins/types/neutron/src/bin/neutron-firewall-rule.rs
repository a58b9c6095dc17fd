//! `OS::Neutron::FirewallRule`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

const WHY: &str = "Neutron has dropped the first version of its firewall API; use security groups";

/// One rule of a firewall. It cannot be made: Neutron has dropped the first version of its firewall API; use security groups.
#[derive(Properties)]
struct FirewallRule {
    /// Has no effect.
    #[property(default = "deny", one_of = ["allow", "deny"], update_allowed)]
    action: String,
    /// Has no effect.
    #[property(update_allowed)]
    description: Option<String>,
    /// Has no effect.
    #[property(custom = "net_cidr", update_allowed)]
    destination_ip_address: Option<String>,
    /// Has no effect.
    #[property(update_allowed)]
    destination_port: Option<String>,
    /// Has no effect.
    #[property(default = true, update_allowed)]
    enabled: bool,
    /// Has no effect.
    #[property(default = "4", one_of = ["4", "6"], update_allowed)]
    ip_version: String,
    /// Has no effect.
    #[property(update_allowed)]
    name: Option<String>,
    /// Has no effect.
    #[property(default = "any", one_of = ["tcp", "udp", "icmp", "any"], update_allowed)]
    protocol: String,
    /// Has no effect.
    #[property(default = false, update_allowed)]
    shared: bool,
    /// Has no effect.
    #[property(custom = "net_cidr", update_allowed)]
    source_ip_address: Option<String>,
    /// Has no effect.
    #[property(update_allowed)]
    source_port: Option<String>,
}

#[derive(Attributes)]
struct FirewallRuleAttributes {
    /// Has no value.
    action: String,
    /// Has no value.
    description: String,
    /// Has no value.
    destination_ip_address: String,
    /// Has no value.
    destination_port: String,
    /// Has no value.
    #[attribute(type = "string")]
    enabled: Value,
    /// Has no value.
    firewall_policy_id: String,
    /// Has no value.
    ip_version: String,
    /// Has no value.
    name: String,
    /// Has no value.
    position: String,
    /// Has no value.
    protocol: String,
    /// Has no value.
    #[attribute(type = "string")]
    shared: Value,
    /// Has no value.
    source_ip_address: String,
    /// Has no value.
    source_port: String,
    /// Has no value.
    tenant_id: String,
}

#[resource]
impl Resource for FirewallRule {
    const NAME: &str = "OS::Neutron::FirewallRule";
    const SERVICE: &str = neutron::SERVICE;
    const EXTENSION: &str = "fwaas";
    const SUPPORT: Support = Support::unsupported(WHY);
    type Attributes = FirewallRuleAttributes;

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
