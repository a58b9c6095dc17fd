//! `OS::Keystone::Service`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

/// A service of the catalog. It is not deleted while it has endpoints.
#[derive(Properties)]
struct Service {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Whether the catalog shows it.
    #[property(default = true, update_allowed)]
    enabled: bool,
    /// Its type, such as `compute`.
    #[property(rename = "type", update_allowed)]
    kind: String,
}

#[derive(Attributes)]
struct ServiceAttributes {
    /// All that Keystone says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Service {
    const NAME: &str = "OS::Keystone::Service";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = keystone::CATALOG_SERVICE;
    const CAPABILITIES: &[Capability] = &[keystone::ENDPOINT.allow_list()];
    type Attributes = ServiceAttributes;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("description", self.description.as_deref().unwrap_or_default());
        Ok(())
    }

    fn delete(&self) -> Result<()> {
        let is_empty = |service| keystone::require_none(&keystone::ENDPOINT, "service_id", service);
        Self::KIND.owned().iter().try_for_each(is_empty)?;
        rest::delete::<Self>()
    }
}
