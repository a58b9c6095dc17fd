//! `OS::Neutron::FirewallPolicy`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

const WHY: &str = "Neutron has dropped the first version of its firewall API; use security groups";

/// The rules of a firewall, in order. It cannot be made: Neutron has dropped the first version of its firewall API; use security groups.
#[derive(Properties)]
struct FirewallPolicy {
    /// Has no effect.
    #[property(default = false, update_allowed)]
    audited: bool,
    /// Has no effect.
    #[property(update_allowed)]
    description: Option<String>,
    /// Has no effect.
    #[property(type = "list", update_allowed)]
    firewall_rules: Vec<Value>,
    /// Has no effect.
    #[property(update_allowed)]
    name: Option<String>,
    /// Has no effect.
    #[property(default = false, update_allowed)]
    shared: bool,
}

#[derive(Attributes)]
struct FirewallPolicyAttributes {
    /// Has no value.
    #[attribute(type = "string")]
    audited: Value,
    /// Has no value.
    description: String,
    /// Has no value.
    firewall_rules: Vec<Value>,
    /// Has no value.
    name: String,
    /// Has no value.
    #[attribute(type = "string")]
    shared: Value,
    /// Has no value.
    tenant_id: String,
}

#[resource]
impl Resource for FirewallPolicy {
    const NAME: &str = "OS::Neutron::FirewallPolicy";
    const SERVICE: &str = neutron::SERVICE;
    const EXTENSION: &str = "fwaas";
    const SUPPORT: Support = Support::unsupported(WHY);
    type Attributes = FirewallPolicyAttributes;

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
