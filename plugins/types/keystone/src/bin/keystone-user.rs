//! `OS::Keystone::User`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use keystone::{DOMAIN, GROUP, PROJECT, USER};
use keystone_types::{Holder, Role, to_link};

/// A user.
#[derive(Properties)]
struct User {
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
    /// Whether the user can log in.
    #[property(default = true, update_allowed)]
    enabled: bool,
    /// The user's e-mail address.
    #[property(update_allowed)]
    email: Option<String>,
    /// The password.
    #[property(update_allowed, sensitive)]
    password: Option<String>,
    /// The name or id of the project for a log-in that names none.
    #[property(update_allowed, refers = PROJECT, field = "default_project_id")]
    default_project: Option<String>,
    /// The names or ids of its groups.
    #[property(update_allowed, refers = GROUP, local)]
    groups: Vec<String>,
    /// Its roles. Those that it gets elsewhere are left alone.
    #[property(update_allowed, local)]
    roles: Vec<Role>,
}

#[derive(Attributes)]
struct UserAttributes {
    /// Its name.
    name: String,
    /// The id of its domain.
    domain_id: String,
    /// The id of its default project.
    default_project_id: String,
    /// Whether the user can log in.
    enabled: bool,
    /// When the password ends, if it does.
    #[attribute(live)]
    password_expires_at: String,
    /// All that Keystone says of it.
    #[attribute(live, from = "")]
    show: Object,
}

fn holder(properties: &Value) -> Holder<'_> {
    Holder { collection: "users", id: context::physical_id(), properties }
}

#[resource]
impl Rest for User {
    const NAME: &str = "OS::Keystone::User";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = USER;
    const CAPABILITIES: &[Capability] = &[
        keystone_types::TO_FIND_ROLES,
        to_link("/projects/{ref}/users/{own:user}/roles/{ref}"),
        to_link("/domains/{ref}/users/{own:user}/roles/{ref}"),
        to_link("/groups/{ref}/users/{own:user}"),
    ];
    type Attributes = UserAttributes;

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
