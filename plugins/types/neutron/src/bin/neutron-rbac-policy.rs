//! `OS::Neutron::RBACPolicy`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use neutron::{ADDRESS_SCOPE, NETWORK, QOS_POLICY, RBAC_POLICY, SECURITY_GROUP, SUBNET_POOL};

/// Lets another project use an object.
#[derive(Properties)]
struct RbacPolicy {
    /// What kind of object it is.
    #[property(one_of = ["network", "qos_policy", "security_group", "address_scope", "subnetpool"])]
    object_type: String,
    /// Its name or id.
    object_id: String,
    /// How it may be used. Only a network can be external.
    #[property(one_of = ["access_as_shared", "access_as_external"])]
    action: String,
    /// The id of that project, or `*` for all.
    #[property(update_allowed)]
    target_tenant: String,
    /// The id of the project that is to own it. For administrators only.
    #[property(owner)]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct RbacPolicyAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

impl RbacPolicy {
    fn kind(&self) -> &'static Kind {
        let others = [&QOS_POLICY, &SECURITY_GROUP, &ADDRESS_SCOPE, &SUBNET_POOL];
        others.into_iter().find(|kind| kind.name() == self.object_type).unwrap_or(&NETWORK)
    }
}

#[resource]
impl Rest for RbacPolicy {
    const NAME: &str = "OS::Neutron::RBACPolicy";
    const KIND: Kind = RBAC_POLICY;
    const CAPABILITIES: &[Capability] = &[
        NETWORK.allow_list(),
        QOS_POLICY.allow_list(),
        SECURITY_GROUP.allow_list(),
        ADDRESS_SCOPE.allow_list(),
        SUBNET_POOL.allow_list(),
    ];
    type Attributes = RbacPolicyAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let is_other = draft.get("object_type").as_str().is_some_and(|kind| kind != "network");
        match is_other && draft.get("action") == "access_as_external" {
            true => Err(Error::invalid("only a network can have the action access_as_external")),
            false => Ok(()),
        }
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.resolve("object_id", self.kind(), "object_id")
    }

    fn planning(&self, changes: &mut Changes) -> Result<()> {
        if !changes.has("object_id") {
            return Ok(());
        }
        changes.strike_name(
            "object_id",
            self.kind(),
            rest::object::show(&RBAC_POLICY)?.text("object_id"),
        )
    }
}
