//! Keystone v3: tokens, the catalog, trusts, application credentials, and the directory.

mod access_rules;
mod catalog;
mod credentials;
mod directory;
mod links;
mod login;
mod tokens;
mod trusts;
mod users;

pub(crate) use credentials::Credential;
pub(crate) use directory::User;
pub(crate) use directory::{Project, project_name, seed};
pub(crate) use links::Link;
pub(crate) use trusts::Trust;

use serde_json::{Value, json};

use crate::dispatch::Site;
use crate::plain::keystone::added;
use crate::state::Db;
use crate::wire::{Answer, Call, Caller, Refusal, Reply, Request};
use tokens::Token;

/// A token that acts for a user, as a service gets one through a trust.
pub(crate) fn token_for(db: &Db, user: &str, project: &str) -> String {
    let (user, project, audit_id) = (user.to_owned(), Some(project.to_owned()), crate::ids::hex());
    let (issued, expires) = (db.now, db.now.plus_seconds(3600));
    Token { audit_id, user, project, issued, expires, ..Token::default() }.seal(db)
}

/// The caller of another service, whose token must be scoped to a project.
pub(crate) fn project_caller(db: &Db, request: &Request) -> Result<Caller, Refusal> {
    let (_, caller) = authenticate(db, request)?;
    if caller.project.is_empty() {
        Err(Refusal::forbidden("The token is not scoped to a project."))
    } else {
        Ok(caller)
    }
}

fn authenticate(db: &Db, request: &Request) -> Result<(Token, Caller), Refusal> {
    request
        .header("x-auth-token")
        .and_then(|text| Token::open(db, text))
        .filter(|(token, _)| token.may_send(db, request))
        .ok_or_else(Refusal::unauthorized)
}

pub(crate) fn route(db: &mut Db, site: &Site, mut call: Call, path: &[&str]) -> Answer {
    if call.method == "POST" && path == ["auth", "tokens"] {
        return login::log_in(db, site, &call);
    }
    let (token, caller) = authenticate(db, &call)?;
    call.caller = caller;
    let call = &call;
    match (call.method.as_str(), path) {
        ("GET" | "HEAD", ["auth", "tokens"]) => tokens::validate(db, site, call),
        ("DELETE", ["auth", "tokens"]) => tokens::revoke(db, call),
        ("GET", ["auth", "catalog"]) => {
            Ok(listing(call, "catalog", catalog::catalog(site, &call.caller.project)))
        }
        ("GET", ["auth", "projects"]) => users::projects_of(db, call, &call.caller.user),
        ("GET", ["services"]) => catalog::list_services(db, site, call),
        ("GET", ["endpoints"]) => catalog::list_endpoints(db, site, call),
        ("GET", ["regions"]) => {
            Ok(listing(call, "regions", [vec![own_region()], added(db, "regions")].concat()))
        }
        ("GET", ["regions", crate::REGION]) => Ok(Reply::wrapped(200, "region", own_region())),
        (
            _,
            ["projects" | "domains", _, "users" | "groups", _, "roles", _]
            | ["groups", _, "users", _],
        ) => links::route(db, call, path),
        (_, ["OS-TRUST", "trusts", rest @ ..]) => trusts::route(db, call, &token, rest),
        (_, ["users", user, "application_credentials", rest @ ..]) => {
            credentials::route(db, call, &token, user, rest)
        }
        _ => users::route(db, call, path),
    }
}

fn own_region() -> Value {
    json!({"id": crate::REGION, "description": ""})
}

/// Keystone's lists have no pages, and filter on any field that is text.
fn listing(call: &Call, plural: &str, mut items: Vec<Value>) -> Reply {
    let matches = |item: &Value, (name, wanted): &(String, String)| {
        item[name].as_str().is_none_or(|has| has == wanted)
    };
    items.retain(|item| call.query.iter().all(|filter| matches(item, filter)));
    let links =
        json!({"self": format!("{}{}", call.origin, call.path), "previous": null, "next": null});
    Reply::json(200, &json!({plural: items, "links": links}))
}

fn missing(noun: &str, id: &str) -> Refusal {
    Refusal::not_found(format!("Could not find {noun}: {id}."))
}

fn forbidden(action: &str) -> Refusal {
    Refusal::forbidden(format!(
        "You are not authorized to perform the requested action: identity:{action}."
    ))
}
