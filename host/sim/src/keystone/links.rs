//! Role assignments and the members of groups. Only a user's own role in a project is in a token.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::directory::{Project, User, domain_view, role_name};
use super::{forbidden, missing};
use crate::plain::Plain;
use crate::state::{Db, Record, key};
use crate::wire::{Answer, Call, Reply};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Link {
    /// Its path: collections and ids, by turns.
    id: String,
}

impl Record for Link {
    const TABLE: &'static str = "links";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        self.id.split('/').skip(1).step_by(2).map(|id| key("end", id)).collect()
    }
}

fn exists(db: &Db, collection: &str, id: &str) -> bool {
    let is_seeded = match collection {
        "users" => db.get::<User>(id).is_some(),
        "projects" => db.get::<Project>(id).is_some(),
        "domains" => domain_view(id).is_some(),
        "roles" => role_name(&json!({"id": id})).is_ok(),
        _ => false,
    };
    is_seeded || db.get::<Plain>(id).is_some_and(|it| it.kind == collection)
}

pub(super) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    if !call.caller.is_admin() {
        return Err(forbidden("check_grant"));
    }
    if let Some(pair) = path.chunks_exact(2).find(|pair| !exists(db, pair[0], pair[1])) {
        return Err(missing(pair[0].trim_end_matches('s'), pair[1]));
    }
    let in_tokens = match path {
        ["projects", project, "users", user, "roles", role] => {
            role_name(&json!({"id": role})).ok().map(|role| (*user, *project, role))
        }
        _ => None,
    };
    let id = path.join("/");
    let is_there = db.get::<Link>(&id).is_some()
        || in_tokens.as_ref().is_some_and(|(user, project, role)| {
            db.get::<User>(user)
                .is_some_and(|it| it.roles.get(*project).is_some_and(|all| all.contains(role)))
        });
    match call.method.as_str() {
        "PUT" => drop(db.put(Link { id })),
        _ if !is_there => return Err(missing("role assignment", &id)),
        "DELETE" => db.remove::<Link>(&id),
        _ => {}
    }
    if let Some((user, project, role)) = in_tokens.filter(|_| !call.is_read()) {
        db.edit::<User>(user, |user| {
            let roles = user.roles.entry(project.to_owned()).or_default();
            roles.retain(|held| *held != role);
            roles.extend((call.method == "PUT").then_some(role));
        });
    }
    Ok(Reply::empty(204))
}
