//! Messages, and claims on them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{DEFAULT_TTL, MAX_POST_BYTES, Queue};
use crate::ids;
use crate::state::{Db, Record, key};
use crate::time::Time;
use crate::wire::schema::{Field, MANY, Shape, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const MESSAGE: Shape =
    Shape::Open(&[required("body", Shape::Any), optional("ttl", Shape::Int(60, 1_209_600))]);
const CLAIM: &[Field] =
    &[optional("ttl", Shape::Int(60, 43_200)), optional("grace", Shape::Int(60, 43_200))];
const MAX_BATCH: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Message {
    id: String,
    queue: String,
    client: String,
    body: Value,
    ttl: u64,
    posted: Time,
    /// Its id, and when it lapses.
    claim: Option<(String, Time)>,
}

impl Record for Message {
    const TABLE: &'static str = "messages";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("queue", &self.queue)]
    }
}

impl Message {
    fn claim_id(&self, now: Time) -> Option<&str> {
        self.claim.as_ref().filter(|(_, end)| *end > now).map(|(id, _)| id.as_str())
    }

    /// Zaqar pops a message by claiming it.
    fn popped(&self, queue: &Queue, now: Time) -> Value {
        let mut view = self.view(queue, now);
        view.keep(|name| name != "href");
        view.merge(json!({"claim_id": ids::uuid(), "claim_count": 0}));
        view
    }

    fn view(&self, queue: &Queue, now: Time) -> Value {
        let query = self.claim_id(now).map(|id| format!("?claim_id={id}")).unwrap_or_default();
        json!({
            "id": self.id,
            "href": format!("{}/messages/{}{query}", queue.path(), self.id),
            "ttl": self.ttl,
            "age": now.seconds() - self.posted.seconds(),
            "body": self.body,

        })
    }
}

pub(super) fn route(db: &mut Db, call: &Call, queue: Queue, path: &[&str]) -> Answer {
    let now = db.now;
    let mut live = db.find::<Message>("queue", &queue.id);
    live.retain(|message| message.posted.plus_seconds(message.ttl) > now);
    let free = live.iter().filter(|message| message.claim_id(now).is_none());
    let views = |messages: &[&Arc<Message>]| {
        Value::from_iter(messages.iter().map(|message| message.view(&queue, now)))
    };
    match (call.method.as_str(), path) {
        ("POST", ["messages"]) => post(db, call, queue),
        ("GET", ["messages"]) => {
            let page = page(call, &live, now)?;
            let next = page.last().map(|last| json!({"rel": "next", "href": format!("{}/messages?marker={}", queue.path(), last.id)}));
            Ok(Reply::json(200, &json!({"messages": views(&page), "links": next.as_slice()})))
        }
        ("DELETE", ["messages"]) if call.param("pop").is_some() => {
            let popped: Vec<_> = free.take(batch(call, "pop")?).collect();
            popped.iter().for_each(|message| db.remove::<Message>(&message.id));
            Ok(Reply::wrapped(
                200,
                "messages",
                Value::from_iter(popped.iter().map(|message| message.popped(&queue, now))),
            ))
        }
        ("DELETE", ["messages"]) => {
            let ids = call.param("ids").ok_or_else(|| {
                Refusal::bad_request("The request should have either ids or pop.")
            })?;
            live.iter()
                .filter(|one| ids.split(',').any(|id| id == one.id))
                .for_each(|one| db.remove::<Message>(&one.id));
            Ok(Reply::empty(204))
        }
        (method @ ("GET" | "DELETE"), ["messages", id]) => {
            one(db, call, &queue, live.iter().find(|one| one.id == *id), method)
        }
        ("POST", ["claims"]) => claim(db, call, &queue, free.take(batch(call, "limit")?)),
        ("DELETE", ["claims", id]) => {
            for message in live.iter().filter(|message| message.claim_id(now) == Some(id)) {
                db.edit(&message.id, |message: &mut Message| message.claim = None);
            }
            Ok(Reply::empty(204))
        }
        ("GET", ["stats"]) => {
            let free = free.count();
            Ok(Reply::wrapped(
                200,
                "messages",
                json!({"free": free, "claimed": live.len() - free, "total": live.len()}),
            ))
        }
        _ => Err(Refusal::no_route()),
    }
}

fn batch(call: &Call, name: &str) -> Result<usize, Refusal> {
    let size = call
        .param(name)
        .map_or(Some(10), |text| text.parse().ok())
        .filter(|size| (1..=MAX_BATCH).contains(size));
    size.ok_or_else(|| {
        Refusal::bad_request(format!("{name} must be at least 1 and no greater than {MAX_BATCH}."))
    })
}

/// A client is not shown its own messages unless it asks for their echo.
fn page<'a>(
    call: &Call,
    live: &'a [Arc<Message>],
    now: Time,
) -> Result<Vec<&'a Arc<Message>>, Refusal> {
    let start = live
        .iter()
        .position(|message| Some(message.id.as_str()) == call.param("marker"))
        .map_or(0, |at| at + 1);
    let is_shown = |message: &&Arc<Message>| {
        (call.flag("echo") || call.header("client-id") != Some(&message.client))
            && (call.flag("include_claimed") || message.claim_id(now).is_none())
    };
    Ok(live.iter().skip(start).filter(is_shown).take(batch(call, "limit")?).collect())
}

fn one(
    db: &mut Db,
    call: &Call,
    queue: &Queue,
    message: Option<&Arc<Message>>,
    method: &str,
) -> Answer {
    match (method, message) {
        ("GET", Some(message)) => Ok(Reply::json(200, &message.view(queue, db.now))),
        ("GET", None) => Err(Refusal::not_found("Message could not be found.")),
        (_, Some(message)) if message.claim_id(db.now) != call.param("claim_id") => {
            Err(Refusal::forbidden("This message can only be deleted under the claim that it has."))
        }
        (_, message) => {
            message.into_iter().for_each(|message| db.remove::<Message>(&message.id));
            Ok(Reply::empty(204))
        }
    }
}

fn post(db: &mut Db, call: &Call, queue: Queue) -> Answer {
    if call.body.len() > MAX_POST_BYTES {
        return Err(Refusal::bad_request(format!(
            "Message collection size is too large. Max size {MAX_POST_BYTES}"
        )));
    }
    let body = call.checked(&[required("messages", Shape::List(&MESSAGE, MANY))])?;
    if body.items("messages").is_empty() {
        return Err(Refusal::bad_request("No messages to enqueue."));
    }
    let queue = db.put(queue);
    let resources = body.items("messages").iter().map(|message| {
        let stored = db.put(Message {
            id: ids::uuid(),
            queue: queue.id.clone(),
            client: call.header("client-id").unwrap_or_default().into(),
            body: message["body"].clone(),
            ttl: message.read("ttl").unwrap_or(DEFAULT_TTL),
            posted: db.now,
            claim: None,
        });
        format!("{}/messages/{}", queue.path(), stored.id)
    });
    Ok(Reply::wrapped(201, "resources", Value::from_iter(resources)))
}

fn claim<'a>(
    db: &mut Db,
    call: &Call,
    queue: &Queue,
    free: impl Iterator<Item = &'a Arc<Message>>,
) -> Answer {
    let body = if call.body.is_empty() { json!({}) } else { call.checked(CLAIM)? };
    let (id, now) = (ids::uuid(), db.now);
    let claim = Some((id.clone(), now.plus_seconds(body.read("ttl").unwrap_or(300))));
    let views: Vec<_> = free
        .map(|message| {
            db.put(Message { claim: claim.clone(), ..Message::clone(message) }).view(queue, now)
        })
        .collect();
    if views.is_empty() {
        return Ok(Reply::empty(204));
    }
    Ok(Reply::wrapped(201, "messages", views)
        .header("location", format!("{}/claims/{id}", queue.path())))
}
