//! `OS::Keystone::Group`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use keystone::{DOMAIN, GROUP};
use keystone_types::{Holder, Role, to_link};

/// A group of users.
#[derive(Properties)]
struct Group {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(default = "", update_allowed, unset = "")]
    description: String,
    /// The name or id of its domain.
    #[property(default = "default", update_allowed)]
    #[property(refers = DOMAIN, field = "domain_id", fixed = "Keystone moves nothing to another domain")]
    domain: String,
    /// Its roles. Those that it gets elsewhere are left alone.
    #[property(update_allowed, local)]
    roles: Vec<Role>,
}

#[derive(Attributes)]
struct GroupAttributes {
    /// All that Keystone says of it.
    #[attribute(live, from = "")]
    show: Object,
}

fn holder(properties: &Value) -> Holder<'_> {
    Holder { collection: "groups", id: context::physical_id(), properties }
}

#[resource]
impl Rest for Group {
    const NAME: &str = "OS::Keystone::Group";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = GROUP;
    const CAPABILITIES: &[Capability] = &[
        keystone_types::TO_FIND_ROLES,
        to_link("/projects/{ref}/groups/{own:group}/roles/{ref}"),
        to_link("/domains/{ref}/groups/{own:group}/roles/{ref}"),
    ];
    type Attributes = GroupAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        keystone_types::validate(draft)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("description", &*self.description);
        Ok(())
    }

    fn created(&self, _: &Handle) -> Result<()> {
        holder(&self.to_value()).settle()
    }

    fn updating(&self, old: &Self, _: &mut Fields) -> Result<()> {
        holder(&old.to_value()).known()?;
        holder(&self.to_value()).settle()
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        Ok([rest::claims::<Self>(draft, held)?, holder(draft.get("")).claims(held)?].concat())
    }

    fn observe(&self) -> Result<Observation> {
        holder(&self.to_value()).observe(rest::observe(self)?)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let outcome = rest::import(self, existing)?;
        holdings::adopt(&holder(&self.to_value()).known()?).map(|()| outcome)
    }

    fn prepare_replace(&self) -> Result<()> {
        rest::prepare_replace(self)?;
        keystone_types::make_way()
    }

    fn undo_replace(&self) -> Result<()> {
        rest::undo_replace(self)?;
        holder(&self.to_value()).settle()
    }
}
