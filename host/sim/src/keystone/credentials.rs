//! Application credentials.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::access_rules::{AccessRule, RULE_LIST};
use super::directory::{User, resolve, role_name, role_views};
use super::tokens::Token;
use super::trusts::{EXPIRY, ROLE_LIST};
use super::{forbidden, listing, missing};
use crate::ids;
use crate::state::{Db, Record, key};
use crate::time::Time;
use crate::wire::schema::{Field, Shape, TEXT_OR_NULL, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const WRAPPER: &str = "application_credential";
const FIELDS: &[Field] = &[
    required("name", WORD),
    optional("description", TEXT_OR_NULL),
    optional("secret", TEXT_OR_NULL),
    optional("expires_at", EXPIRY),
    optional("roles", Shape::Nullable(&ROLE_LIST)),
    optional("unrestricted", Shape::Nullable(&Shape::Flag)),
    optional("access_rules", Shape::Nullable(&RULE_LIST)),
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Credential {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub secret: String,
    pub user: String,
    pub project: String,
    pub roles: Vec<String>,
    pub expires: Option<Time>,
    pub unrestricted: bool,
    /// With none, it may make any request.
    #[serde(default)]
    pub access_rules: Vec<AccessRule>,
}

impl Record for Credential {
    const TABLE: &'static str = "application credentials";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("user", &self.user), key("name", format!("{}/{}", self.user, self.name))]
    }
}

impl Credential {
    /// The credential that a login names, if it gives the right secret in time.
    pub(super) fn proven(db: &Db, proof: &Value) -> Result<Arc<Self>, Refusal> {
        let credential = match proof.text("id") {
            Some(id) => db.get::<Self>(id).ok_or_else(|| missing("Application Credential", id))?,
            None => {
                let name =
                    format!("{}/{}", resolve::<User>(db, &proof["user"])?.id, proof.string("name"));
                db.first("name", name).ok_or_else(Refusal::unauthorized)?
            }
        };
        let is_good = proof.text("secret") == Some(&credential.secret)
            && credential.expires.is_none_or(|end| end > db.now);
        if is_good { Ok(credential) } else { Err(Refusal::unauthorized()) }
    }

    fn view(&self) -> Value {
        let mut view = json!({
            "id": self.id,
            "name": self.name,
            "description": self.description,
            "user_id": self.user,
            "project_id": self.project,
            "roles": role_views(&self.roles),
            "expires_at": self.expires.map(Time::naive),
            "unrestricted": self.unrestricted,
        });
        if !self.access_rules.is_empty() {
            view["access_rules"] = json!(self.access_rules);
        }
        view
    }
}

pub(super) fn route(db: &mut Db, call: &Call, token: &Token, user: &str, path: &[&str]) -> Answer {
    if call.caller.user != user
        || (!call.is_read() && (token.is_restricted(db) || token.trust.is_some()))
    {
        return Err(forbidden("manage_application_credentials"));
    }
    let find = |id| {
        db.get::<Credential>(id)
            .filter(|one| one.user == user)
            .ok_or_else(|| missing("Application Credential", id))
    };
    match (call.method.as_str(), path) {
        ("POST", []) => create(db, call),
        ("GET", []) => {
            let views = db.find::<Credential>("user", user).iter().map(|one| one.view()).collect();
            Ok(listing(call, "application_credentials", views))
        }
        ("GET", [id]) => Ok(Reply::wrapped(200, WRAPPER, find(id)?.view())),
        ("DELETE", [id]) => {
            find(id)?;
            db.remove::<Credential>(id);
            Ok(Reply::empty(204))
        }
        _ => Err(Refusal::no_route()),
    }
}

fn create(db: &mut Db, call: &Call) -> Answer {
    let (body, caller) = (call.unwrap(WRAPPER, FIELDS)?, &call.caller);
    let roles: Vec<_> = body.items("roles").iter().map(role_name).collect::<Result<_, _>>()?;
    if let Some(role) = roles.iter().find(|role| !caller.has_role(role)) {
        return Err(Refusal::bad_request(format!(
            "The user does not have the role {role} in this project."
        )));
    }
    let name = body.string("name");
    if db.count::<Credential>("name", format!("{}/{name}", caller.user)) > 0 {
        return Err(Refusal::conflict(format!("Duplicate entry found with name {name}.")));
    }
    let credential = db.put(Credential {
        id: ids::hex(),
        name,
        description: body.read("description"),
        secret: body.read("secret").unwrap_or_else(ids::hex),
        user: caller.user.clone(),
        project: caller.project.clone(),
        roles: if roles.is_empty() { caller.roles.clone() } else { roles },
        expires: body.text("expires_at").and_then(Time::parse),
        unrestricted: body.is_set("unrestricted"),
        access_rules: body.read("access_rules").unwrap_or_default(),
    });
    let mut view = credential.view();
    view["secret"] = credential.secret.as_str().into();
    Ok(Reply::wrapped(201, WRAPPER, view))
}
