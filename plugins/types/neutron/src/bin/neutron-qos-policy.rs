//! `OS::Neutron::QoSPolicy`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::QOS_POLICY;

/// A set of rules for the traffic of ports and networks. Usually for administrators only.
#[derive(Properties)]
struct QosPolicy {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Whether every project may use it.
    #[property(default = false, update_allowed)]
    shared: bool,
    /// The id of the project that is to own it. For administrators only.
    #[property(owner)]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct QosPolicyAttributes {
    /// Its rules.
    #[attribute(live)]
    rules: Vec<Value>,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for QosPolicy {
    const NAME: &str = "OS::Neutron::QoSPolicy";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = QOS_POLICY;
    type Attributes = QosPolicyAttributes;
}
