//! `OS::Neutron::AddressScope`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::ADDRESS_SCOPE;

/// A set of subnet pools whose addresses do not overlap, and between which routers translate none.
#[derive(Properties)]
struct AddressScope {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// The version of its addresses.
    #[property(default = 4, one_of = [4, 6])]
    ip_version: i64,
    /// Whether every project may use it. Usually for administrators only. Neutron never takes that back.
    #[property(default = false, update_allowed)]
    shared: bool,
    /// The id of the project that is to own it. For administrators only.
    #[property(custom = "keystone.project", owner)]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct AddressScopeAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for AddressScope {
    const NAME: &str = "OS::Neutron::AddressScope";
    const KIND: Kind = ADDRESS_SCOPE;
    type Attributes = AddressScopeAttributes;

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let effects = rest::effects::<Self>(plan);
        Ok(if plan.changes("shared") {
            effects.irreversible("an address scope stays shared")
        } else {
            effects
        })
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        if context::is_rolling_back() {
            fields.omit_if("shared", false);
        }
        Ok(())
    }
}
