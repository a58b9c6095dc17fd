//! `OS::Keystone::Role`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{names, object, references};
use keystone::{DOMAIN, ROLE};

const IN_ITS_DOMAIN: &[(&str, &str)] = &[("domain_id", "{0}")];
const CREATE: Wire = Wire::new(Method::Post, "/roles").body(r#"{"role": {"domain_id": "{0}"}}"#);

const fn one(method: Method) -> Wire {
    Wire::new(method, "/roles/{1}").query(IN_ITS_DOMAIN).answer_at("/role")
}

/// A list shows a domain's own roles only if it names the domain, so they count as its children.
const IN_DOMAIN: Kind = DOMAIN.child("domain_role", "/roles").envelope("role").sent_as(&[
    (Verb::Create, CREATE.fields_at("/role").answer_at("/role")),
    (Verb::List, Wire::new(Method::Get, "/roles").query(IN_ITS_DOMAIN).answer_at("/roles")),
    (Verb::Read, one(Method::Get)),
    (Verb::Update, one(Method::Patch).body(r#"{"role": {}}"#).fields_at("/role")),
    (Verb::Delete, one(Method::Delete)),
]);

/// A role.
#[derive(Properties)]
struct Role {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed)]
    name: Option<String>,
    /// The name or id of the domain that it belongs to. Default: it is for all domains.
    #[property(custom = "keystone.domain")]
    domain: Option<String>,
}

#[derive(Attributes)]
struct RoleAttributes {
    /// All that Keystone says of it.
    #[attribute(live)]
    show: Object,
}

fn kind() -> Kind {
    if IN_DOMAIN.owned().is_empty() { ROLE } else { IN_DOMAIN }
}

impl Role {
    fn name(&self) -> String {
        self.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(context::physical_name)
    }

    fn domain(&self) -> Result<Option<Handle>> {
        let name = self.domain.as_deref().filter(|name| !name.is_empty());
        name.map(|name| Ok(DOMAIN.at(&references::find(&DOMAIN, name)?))).transpose()
    }
}

#[resource]
impl Resource for Role {
    const NAME: &str = "OS::Keystone::Role";
    const FOR_ADMINS: bool = true;
    const CAPABILITIES: &[Capability] = &[
        ROLE.manage(),
        ROLE.allow_update(),
        ROLE.allow("GET", "/{ref}"),
        IN_DOMAIN.manage(),
        IN_DOMAIN.allow_update(),
        DOMAIN.allow_list(),
    ];
    type Attributes = RoleAttributes;

    fn create(&self) -> Result<Outcome> {
        let fields = |marker: &str| json!({"name": self.name(), "description": marker});
        let (role, _) = match self.domain()? {
            Some(domain) => domain.children(&IN_DOMAIN).create(object::MARKER_KEY, fields)?,
            None => ROLE.create(object::MARKER_KEY, fields)?,
        };
        role.make_physical()?;
        role.update(json!({"description": ""})).map(|_| Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_names_in("domain", "", &DOMAIN)?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["show"]))
    }

    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        let domain = references::at(&DOMAIN, draft, "domain")?;
        let name = draft.get("name").text("").to_lowercase();
        let key = format!("keystone:role:{}:{name}", domain.as_deref().unwrap_or_default());
        let is_known = !name.is_empty() && (domain.is_some() || !draft.is_given("domain"));
        Ok(if is_known { names::claims(&key).into() } else { Vec::new() })
    }

    fn prepare_replace(&self) -> Result<()> {
        names::step_aside(&kind(), &self.name())
    }

    fn undo_replace(&self) -> Result<()> {
        names::step_back(&kind(), &self.name())
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        kind().physical()?.update(json!({"name": self.name()})).map(|_| Outcome::new())
    }

    fn observe(&self) -> Result<Observation> {
        Drift::observe(&kind(), self, |drift| drift.name())
    }

    fn attribute(&self, _: &str) -> Result<Value> {
        object::show(&kind())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        ROLE.import(existing).map(|_| Outcome::new())
    }

    fn delete(&self) -> Result<()> {
        kind().delete_owned()
    }
}
