//! Domains, projects, users and roles.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::missing;
use crate::state::{Db, Record, key};
use crate::wire::{Fields, Refusal};
use crate::{ACCOUNTS, DOMAIN, ids};

/// Each implies those after it.
const LADDER: [&str; 4] = ["admin", "manager", "member", "reader"];
pub(super) const ROLES: [&str; 6] =
    ["admin", "manager", "member", "reader", "service", "heat_stack_user"];
pub(super) const DOMAINS: [&str; 2] = [DOMAIN, "heat"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Project {
    pub id: String,
    pub name: String,
    pub domain_id: String,
    pub description: Option<String>,
    pub enabled: bool,
    #[serde(default)]
    pub parent_id: Option<String>,
    #[serde(default)]
    pub tags: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct User {
    pub id: String,
    pub name: String,
    pub domain_id: String,
    pub password: Option<String>,
    pub default_project_id: Option<String>,
    pub enabled: bool,
    #[serde(default)]
    pub description: Option<String>,
    #[serde(default)]
    pub email: Option<String>,
    /// The names of its roles, by project.
    pub roles: BTreeMap<String, Vec<String>>,
}

impl Record for Project {
    const TABLE: &'static str = "projects";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("name", format!("{}/{}", self.domain_id, self.name))]
    }
}

impl Record for User {
    const TABLE: &'static str = "users";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("name", format!("{}/{}", self.domain_id, self.name))]
    }
}

impl User {
    /// Its roles in a project, with those that they imply.
    pub(super) fn roles_in(&self, project: &str) -> Vec<String> {
        with_implied(self.roles.get(project).map_or(&[], Vec::as_slice))
    }
}

pub(crate) fn seed(db: &mut Db) {
    for account in ACCOUNTS {
        let (project, domain_id) = (account.project_id(), domain_id(DOMAIN));
        let roles = account.roles.iter().map(|role| (*role).to_owned()).collect();
        db.put(User {
            id: account.user_id(),
            name: account.user.into(),
            domain_id: domain_id.clone(),
            password: Some(account.password.into()),
            default_project_id: Some(project.clone()),
            enabled: true,
            roles: BTreeMap::from([(project.clone(), roles)]),
            ..User::default()
        });
        db.put(Project {
            id: project,
            name: account.project.into(),
            domain_id,
            enabled: true,
            ..Project::default()
        });
    }
}

pub(crate) fn project_name(db: &Db, id: &str) -> String {
    db.get::<Project>(id).map_or_else(|| id.to_owned(), |project| project.name.clone())
}

pub(super) fn with_implied(roles: &[String]) -> Vec<String> {
    let holds = |role: &str| roles.iter().any(|held| held == role);
    let implied: Vec<_> = LADDER.into_iter().skip_while(|role| !holds(role)).collect();
    ROLES
        .into_iter()
        .filter(|role| holds(role) || implied.contains(role))
        .map(str::to_owned)
        .collect()
}

pub(super) fn role_view(name: &str) -> Value {
    json!({"id": ids::stable_hex("role", name), "name": name})
}

pub(super) fn role_views(names: &[String]) -> Vec<Value> {
    names.iter().map(|name| role_view(name)).collect()
}

/// The name of the role that `{"id": ..}` or `{"name": ..}` refers to.
pub(super) fn role_name(reference: &Value) -> Result<String, Refusal> {
    let field = if reference.given("id").is_some() { "id" } else { "name" };
    let role = ROLES.into_iter().find(|name| role_view(name)[field] == reference[field]);
    role.map(str::to_owned).ok_or_else(|| missing("role", &reference.string(field)))
}

pub(super) fn domain_id(name: &str) -> String {
    if name == DOMAIN { "default".into() } else { ids::stable_hex("domain", name) }
}

pub(super) fn domain_view(id: &str) -> Option<Value> {
    DOMAINS
        .into_iter()
        .find(|name| domain_id(name) == id)
        .map(|name| json!({"id": id, "name": name}))
}

/// The user or project that `{"id": ..}` or `{"name": .., "domain": ..}` refers to.
pub(super) fn resolve<T: Record>(db: &Db, reference: &Value) -> Result<Arc<T>, Refusal> {
    if let Some(id) = reference.text("id") {
        return db.get(id).ok_or_else(Refusal::unauthorized);
    }
    let (Some(name), Some(domain)) = (reference.text("name"), reference.given("domain")) else {
        return Err(Refusal::bad_request("Expecting to find an id, or a name and a domain."));
    };
    let by_name = || {
        DOMAINS
            .into_iter()
            .find(|one| one.eq_ignore_ascii_case(&domain.string("name")))
            .map(domain_id)
    };
    let domain = domain.read("id").or_else(by_name).ok_or_else(Refusal::unauthorized)?;
    db.first("name", format!("{domain}/{name}")).ok_or_else(Refusal::unauthorized)
}
