//! Zaqar v2: queues, messages, claims, subscriptions and signed URLs.

mod messages;
mod signing;
mod subscriptions;

pub(crate) use signing::{is_signed, signed_caller};
pub(crate) use subscriptions::Subscription;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::state::{Db, Record};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};
use messages::Message;

const MAX_POST_BYTES: usize = 262_144;
const DEFAULT_TTL: u64 = 3600;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Queue {
    /// `PROJECT/NAME`
    pub id: String,
    pub project: String,
    pub name: String,
    metadata: Value,
}

impl Record for Queue {
    const TABLE: &'static str = "queues";

    fn id(&self) -> &str {
        &self.id
    }
}

impl Queue {
    /// A queue can be used without having been made.
    fn named(db: &Db, call: &Call, name: &str) -> Result<Self, Refusal> {
        if name.len() > 64 || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        {
            return Err(Refusal::bad_request(
                "A queue's name has at most 64 ASCII letters, digits, underscores, dots and dashes.",
            ));
        }
        let (project, id) =
            (call.caller.project.clone(), format!("{}/{name}", call.caller.project));
        Ok(db.copy(&id).unwrap_or(Self { id, project, name: name.into(), metadata: json!({}) }))
    }

    /// Its metadata, over the defaults.
    fn settings(&self) -> Value {
        let mut all =
            json!({"_max_messages_post_size": MAX_POST_BYTES, "_default_message_ttl": DEFAULT_TTL});
        all.merge(self.metadata.clone());
        all
    }

    fn path(&self) -> String {
        format!("/v2/queues/{}", self.name)
    }
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    if call.header("client-id").is_none_or(|id| uuid::Uuid::try_parse(id).is_err()) {
        return Err(Refusal::bad_request("The Client-ID header is required, and must be a UUID."));
    }
    match (call.method.as_str(), path) {
        ("GET", ["queues"]) => {
            let prefix = format!("{}/", call.caller.project);
            let queues = db
                .with_prefix::<Queue>(&prefix)
                .filter(|queue| queue.name.contains(call.param("name").unwrap_or_default()))
                .map(|queue| {
                    let mut view = json!({"name": queue.name, "href": queue.path(), "metadata": queue.settings()});
                    view.keep(|field| field != "metadata" || call.flag("detailed"));
                    view
                });
            Ok(Reply::json(200, &json!({"queues": Value::from_iter(queues), "links": []})))
        }
        (_, ["queues", name, rest @ ..]) => {
            route_queue(db, call, Queue::named(db, call, name)?, rest)
        }
        _ => Err(Refusal::no_route()),
    }
}

fn route_queue(db: &mut Db, call: &Call, mut queue: Queue, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        ("PUT", []) if db.get::<Queue>(&queue.id).is_some() => Ok(Reply::empty(204)),
        ("PUT", []) => {
            if !call.body.is_empty() {
                queue.metadata.merge(call.json()?);
            }
            Ok(Reply::empty(201).header("location", db.put(queue).path()))
        }
        ("GET", []) => Ok(Reply::json(200, &queue.settings())),
        ("PATCH", []) => {
            db.get::<Queue>(&queue.id).ok_or_else(|| Refusal::missing("Queue", &queue.name))?;
            for operation in call.json()?.as_array().into_iter().flatten() {
                let key = operation
                    .string("path")
                    .replacen("/metadata/", "", 1)
                    .replace("~1", "/")
                    .replace("~0", "~");
                if operation["op"] != "add" && queue.settings().get(&key).is_none() {
                    return Err(Refusal::conflict(format!(
                        "Can't change non-existent object {key}."
                    )));
                }
                queue.metadata[&key] = operation["value"].clone();
                queue.metadata.keep(|other| other != key || operation["op"] != "remove");
            }
            Ok(Reply::json(200, &db.put(queue).settings()))
        }
        (_, ["subscriptions", rest @ ..]) => subscriptions::route(db, call, queue, rest),
        ("DELETE", []) => {
            db.remove_all::<Message>("queue", &queue.id);
            db.remove::<Queue>(&queue.id);
            Ok(Reply::empty(204))
        }
        ("POST", ["share"]) => signing::share(db, call, &queue),
        _ => messages::route(db, call, queue, path),
    }
}
