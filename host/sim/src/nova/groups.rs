//! Server groups. Their policies are recorded, and always count as met.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Server;
use super::boot::NAME;
use crate::ids;
use crate::state::{Db, Record, key};
use crate::wire::schema::{Field, POSITIVE, Shape, optional, required};
use crate::wire::{Answer, Call, Caller, Fields, Refusal, Reply};

const WRAPPER: &str = "server_group";
const POLICY: Shape =
    Shape::Choice(&["affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity"]);
const FIELDS: &[Field] = &[
    required("name", NAME),
    required("policies", Shape::List(&Shape::Choice(&["affinity", "anti-affinity"]), 1)).before(15),
    required("policies", Shape::List(&POLICY, 1)).since(15).before(64),
    required("policy", POLICY).since(64),
    optional("rules", Shape::Object(&[optional("max_server_per_host", POSITIVE)])).since(64),
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ServerGroup {
    pub id: String,
    pub name: String,
    pub project: String,
    user: String,
    policy: String,
    rules: Value,
}

impl Record for ServerGroup {
    const TABLE: &'static str = "server groups";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("project", &self.project)]
    }
}

impl ServerGroup {
    pub(super) fn visible(db: &Db, caller: &Caller, id: &str) -> Result<Arc<Self>, Refusal> {
        db.get::<Self>(id)
            .filter(|group| caller.owns(&group.project))
            .ok_or_else(|| Refusal::missing("Instance group", id))
    }

    fn view(&self, db: &Db, call: &Call) -> Value {
        let members: Vec<_> =
            db.find::<Server>("group", &self.id).iter().map(|server| server.id.clone()).collect();
        let mut view = json!({"id": self.id, "name": self.name, "members": members});
        view.merge(match call.version {
            64.. => json!({"policy": self.policy, "rules": self.rules}),
            _ => json!({"policies": [self.policy], "metadata": {}}),
        });
        if call.version >= 13 {
            view.merge(json!({"project_id": self.project, "user_id": self.user}));
        }
        view
    }
}

pub(super) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        ("GET", []) => {
            // This list is paged by offset, and has no links.
            let number = |name| {
                call.param(name)
                    .and_then(|text| text.parse::<usize>().ok())
                    .filter(|number| *number > 0)
            };
            let groups =
                db.walk::<ServerGroup>(vec![key("project", &call.caller.project)], None, true);
            let page = groups
                .skip(number("offset").unwrap_or(0))
                .take(number("limit").unwrap_or(usize::MAX).min(1000));
            Ok(Reply::wrapped(
                200,
                "server_groups",
                Value::from_iter(page.map(|group| group.view(db, call))),
            ))
        }
        ("GET", [id]) => Ok(Reply::wrapped(
            200,
            WRAPPER,
            ServerGroup::visible(db, &call.caller, id)?.view(db, call),
        )),
        ("POST", []) => create(db, call),
        ("DELETE", [id]) => {
            db.remove::<ServerGroup>(&ServerGroup::visible(db, &call.caller, id)?.id);
            Ok(Reply::empty(204))
        }
        _ => Err(Refusal::no_route()),
    }
}

fn create(db: &mut Db, call: &Call) -> Answer {
    let body = call.unwrap(WRAPPER, FIELDS)?;
    let policy = body.text("policy").or(body["policies"][0].as_str());
    let policy = policy.ok_or_else(|| {
        Refusal::bad_request("Invalid input for field/attribute policies. [] is too short")
    })?;
    let rules = body.given("rules").cloned().unwrap_or_else(|| json!({}));
    if rules != json!({}) && policy != "anti-affinity" {
        return Err(Refusal::bad_request("Only anti-affinity policy supports rules."));
    }
    let Caller { project, user, .. } = call.caller.clone();
    let group = db.put(ServerGroup {
        id: ids::uuid(),
        name: body.string("name"),
        project,
        user,
        policy: policy.into(),
        rules,
    });
    Ok(Reply::wrapped(200, WRAPPER, group.view(db, call)))
}
