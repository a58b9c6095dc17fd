//! `OS::Keystone::Domain`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use keystone::{DOMAIN, GROUP, PROJECT, USER};

/// A domain, which holds projects, users and groups. One that still holds any is not deleted.
#[derive(Properties)]
struct Domain {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Whether its users can log in.
    #[property(default = true, update_allowed)]
    enabled: bool,
}

#[derive(Attributes)]
struct DomainAttributes {
    /// All that Keystone says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Domain {
    const NAME: &str = "OS::Keystone::Domain";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = DOMAIN;
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] =
        &[PROJECT.allow_list(), USER.allow_list(), GROUP.allow_list()];
    type Attributes = DomainAttributes;

    /// Keystone deletes only a disabled domain, and the host must be able to delete a twin.
    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("description", self.description.as_deref().unwrap_or_default());
        fields.send("enabled", false);
        Ok(())
    }

    fn created(&self, domain: &Handle) -> Result<()> {
        domain.update(json!({"enabled": self.enabled})).map(drop)
    }

    fn delete(&self) -> Result<()> {
        for domain in DOMAIN.owned() {
            for kind in [PROJECT, USER, GROUP] {
                keystone::require_none(&kind, "domain_id", &domain)?;
            }
            domain.update(json!({"enabled": false})).unless(ErrorKind::NotFound)?;
            domain.delete()?;
        }
        Ok(())
    }
}
