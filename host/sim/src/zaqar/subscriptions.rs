//! Subscriptions. They outlast their queue, as Zaqar's do, and nothing is ever sent to them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Queue;
use crate::ids;
use crate::state::{Db, Record, key};
use crate::wire::schema::{Field, LONG_TEXT, Shape, optional};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const FIELDS: &[Field] = &[
    optional("subscriber", LONG_TEXT),
    optional("ttl", Shape::Int(60, i64::MAX)),
    optional("options", Shape::Dict(&Shape::Any)),
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Subscription {
    id: String,
    queue: String,
    view: Value,
}

impl Record for Subscription {
    const TABLE: &'static str = "subscriptions";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("queue", &self.queue)]
    }
}

pub(super) fn route(db: &mut Db, call: &Call, queue: Queue, path: &[&str]) -> Answer {
    let all = db.find::<Subscription>("queue", &queue.id);
    let one = |id: &str| {
        all.iter().find(|it| it.id == id).ok_or_else(|| Refusal::missing("Subscription", id))
    };
    match (call.method.as_str(), path) {
        ("GET", []) => Ok(Reply::wrapped(
            200,
            "subscriptions",
            Value::from_iter(all.iter().map(|it| it.view.clone())),
        )),
        ("GET", [id]) => Ok(Reply::json(200, &one(id)?.view)),
        ("POST", []) => {
            let (id, given) = (ids::uuid(), call.checked(FIELDS)?);
            // One that is not confirmed is given again.
            let earlier = all.iter().find(|it| it.view["subscriber"] == given["subscriber"]);
            let mut view = json!({"id": id, "source": queue.name, "ttl": 3600, "options": {}, "confirmed": false});
            view.merge(given);
            if view.string("subscriber").starts_with("trust+") {
                view["options"]["trust_id"] = ids::hex().into();
            }
            let queue = db.put(queue).id.clone();
            let made = earlier.cloned().unwrap_or_else(|| db.put(Subscription { id, queue, view }));
            Ok(Reply::wrapped(201, "subscription_id", made.id.clone()))
        }
        ("PATCH", [id]) => {
            let given = call.checked(FIELDS)?;
            db.edit::<Subscription>(&one(id)?.id, |it| it.view.merge(given));
            Ok(Reply::empty(204))
        }
        ("DELETE", [id]) => {
            one(id).iter().for_each(|it| db.remove::<Subscription>(&it.id));
            Ok(Reply::empty(204))
        }
        _ => Err(Refusal::no_route()),
    }
}
