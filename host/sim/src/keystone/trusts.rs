//! Trusts: one user's roles in a project, lent to another.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::directory::{User, role_name, role_views};
use super::tokens::Token;
use super::{forbidden, listing, missing};
use crate::ids;
use crate::state::{Db, Record, key};
use crate::time::Time;
use crate::wire::schema::{
    COUNT, Field, MANY, POSITIVE, Shape, TEXT_OR_NULL, WORD, optional, required,
};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

pub(super) const EXPIRY: Shape =
    Shape::Nullable(&Shape::Matching(|text| Time::parse(text).is_some(), "a timestamp"));
pub(super) const ROLE_LIST: Shape = Shape::List(&Shape::Open(&[]), MANY);

const FIELDS: &[Field] = &[
    required("trustor_user_id", WORD),
    required("trustee_user_id", WORD),
    required("impersonation", Shape::Flag),
    optional("project_id", TEXT_OR_NULL),
    optional("roles", ROLE_LIST),
    optional("expires_at", EXPIRY),
    optional("remaining_uses", Shape::Nullable(&POSITIVE)),
    optional("allow_redelegation", Shape::Nullable(&Shape::Flag)),
    optional("redelegation_count", Shape::Nullable(&COUNT)),
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Trust {
    pub id: String,
    pub trustor: String,
    pub trustee: String,
    pub project: Option<String>,
    pub impersonation: bool,
    pub roles: Vec<String>,
    pub expires: Option<Time>,
    pub remaining_uses: Option<u32>,
    pub redelegation_count: u32,
    /// The fields that Keystone does not know, which it keeps all the same.
    #[serde(default)]
    pub extra: Map<String, Value>,
}

impl Record for Trust {
    const TABLE: &'static str = "trusts";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("party", &self.trustor), key("party", &self.trustee)]
    }
}

impl Trust {
    pub(super) fn is_usable(&self, now: Time) -> bool {
        self.remaining_uses != Some(0) && self.expires.is_none_or(|end| end > now)
    }

    fn view(&self) -> Value {
        let mut view = Value::Object(self.extra.clone());
        view.merge(json!({
            "id": self.id,
            "trustor_user_id": self.trustor,
            "trustee_user_id": self.trustee,
            "project_id": self.project,
            "impersonation": self.impersonation,
            "roles": role_views(&self.roles),
            "expires_at": self.expires.map(Time::precise_zulu),
            "remaining_uses": self.remaining_uses,
            "redelegation_count": self.redelegation_count,
            "redelegated_trust_id": null,
            "deleted_at": null,
        }));
        view
    }
}

pub(super) fn route(db: &mut Db, call: &Call, token: &Token, path: &[&str]) -> Answer {
    if token.credential.is_some() {
        return Err(Refusal::forbidden("An application credential cannot manage trusts."));
    }
    let is = |user: &str| call.caller.user == user || call.caller.is_admin();
    let find = |id| db.get::<Trust>(id).ok_or_else(|| missing("trust", id));
    match (call.method.as_str(), path) {
        ("POST", []) => create(db, call, token),
        ("GET", []) => {
            let trusts = match call.param("trustor_user_id").or(call.param("trustee_user_id")) {
                Some(user) if is(user) => db.find::<Trust>("party", user),
                None if call.caller.is_admin() => db.all().collect(),
                _ => return Err(forbidden("list_trusts")),
            };
            Ok(listing(call, "trusts", trusts.iter().map(|trust| trust.view()).collect()))
        }
        ("GET", [id]) => match find(id)? {
            trust if is(&trust.trustor) || is(&trust.trustee) => {
                Ok(Reply::wrapped(200, "trust", trust.view()))
            }
            _ => Err(forbidden("get_trust")),
        },
        ("DELETE", [id]) if is(&find(id)?.trustor) => {
            db.remove::<Trust>(id);
            Ok(Reply::empty(204))
        }
        ("DELETE", [_]) => Err(forbidden("delete_trust")),
        _ => Err(Refusal::no_route()),
    }
}

fn create(db: &mut Db, call: &Call, token: &Token) -> Answer {
    const MAX_REDELEGATIONS: u32 = 3;
    let body = call.checked(&[required("trust", Shape::Open(FIELDS))])?["trust"].take();
    let mut extra = call.json()?["trust"].as_object().cloned().unwrap_or_default();
    extra.retain(|name, _| FIELDS.iter().all(|field| field.name != name));
    let allowed = match token.trust.as_ref().and_then(|id| db.get::<Trust>(id)) {
        Some(parent) => parent.redelegation_count.checked_sub(1),
        None => Some(MAX_REDELEGATIONS),
    };
    let allowed =
        allowed.ok_or_else(|| Refusal::forbidden("This trust does not allow redelegation."))?;
    let trust = Trust {
        id: ids::hex(),
        trustor: body.string("trustor_user_id"),
        trustee: body.string("trustee_user_id"),
        project: body.read("project_id"),
        impersonation: body.is_set("impersonation"),
        roles: body.items("roles").iter().map(role_name).collect::<Result<_, _>>()?,
        expires: body.text("expires_at").and_then(Time::parse),
        remaining_uses: body.read("remaining_uses"),
        redelegation_count: if body.is_set("allow_redelegation") { allowed } else { 0 },
        extra,
    };
    if trust.trustor != call.caller.user {
        return Err(forbidden("create_trust"));
    }
    db.get::<User>(&trust.trustee).ok_or_else(|| missing("user", &trust.trustee))?;
    if trust.project.is_some() && trust.roles.is_empty() {
        return Err(Refusal::forbidden("At least one role should be specified."));
    }
    let held = db
        .copy::<User>(&trust.trustor)
        .unwrap_or_default()
        .roles_in(trust.project.as_deref().unwrap_or_default());
    if let Some(role) = trust.roles.iter().find(|role| !held.contains(role)) {
        return Err(missing("role", role));
    }
    if !trust.is_usable(db.now) {
        return Err(Refusal::bad_request("expires_at must not be in the past."));
    }
    Ok(Reply::wrapped(201, "trust", db.put(trust).view()))
}
