//! `OS::Neutron::Firewall`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

const WHY: &str = "Neutron has dropped the first version of its firewall API; use security groups";

/// A firewall on routers. It cannot be made: Neutron has dropped the first version of its firewall API; use security groups.
#[derive(Properties)]
struct Firewall {
    /// Has no effect.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// Has no effect.
    #[property(update_allowed)]
    description: Option<String>,
    /// Has no effect.
    #[property(update_allowed)]
    firewall_policy_id: String,
    /// Has no effect.
    #[property(update_allowed)]
    name: Option<String>,
    /// Has no effect.
    #[property(update_allowed, unsupported)]
    shared: Option<bool>,
    /// Has no effect.
    #[property(default = {}, update_allowed)]
    value_specs: Object,
}

#[derive(Attributes)]
struct FirewallAttributes {
    /// Has no value.
    #[attribute(type = "string")]
    admin_state_up: Value,
    /// Has no value.
    description: String,
    /// Has no value.
    firewall_policy_id: String,
    /// Has no value.
    name: String,
    /// Has no value.
    #[attribute(type = "string")]
    shared: Value,
    /// Has no value.
    status: String,
    /// Has no value.
    tenant_id: String,
}

#[resource]
impl Resource for Firewall {
    const NAME: &str = "OS::Neutron::Firewall";
    const SERVICE: &str = neutron::SERVICE;
    const EXTENSION: &str = "fwaas";
    const SUPPORT: Support = Support::unsupported(WHY);
    type Attributes = FirewallAttributes;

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
