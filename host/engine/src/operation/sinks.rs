//! Sends an operation's events to the message queues that its environment's `event_sinks` name.

use std::sync::Arc;
use std::time::Duration;

use cresset_contract::{Method, Request};
use cresset_store::Scan;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::walk::Walk;
use crate::error::{Error, Result};
use crate::records::{Event, StackRecord, keys};
use crate::text::shorten;

const MOST_SINKS: usize = 10;
const LONGEST_TARGET: usize = 64;

/// Zaqar's own limit on the messages of one request is 10, or 20 in later releases.
const EVENTS_AT_ONCE: usize = 10;

const PAUSE: Duration = Duration::from_millis(250);

/// How long a queue may take over one request.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
enum Sink {
    ZaqarQueue {
        target: String,
        #[serde(default = "an_hour")]
        ttl: u32,
    },
}

fn an_hour() -> u32 {
    3600
}

impl Sink {
    fn read(entry: &Value) -> Result<Self, String> {
        let sink = Self::deserialize(entry).map_err(|error| error.to_string())?;
        let Self::ZaqarQueue { target, .. } = &sink;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let is_name = target.len() <= LONGEST_TARGET
            && target.chars().all(is_plain)
            && !target.trim_matches('.').is_empty();
        let rule = format!(
            "a target has up to {LONGEST_TARGET} letters, digits, dots, dashes and underscores"
        );
        if is_name { Ok(sink) } else { Err(rule) }
    }

    fn request(&self, events: &[Event], client: &str) -> Request {
        let Self::ZaqarQueue { target, ttl } = self;
        let messages = events.iter().map(|event| json!({"body": message(event), "ttl": ttl}));
        let mut request =
            Request::new("messaging", Method::Post, format!("/queues/{target}/messages"));
        request.headers.push(("Client-ID".to_owned(), client.to_owned()));
        request.body = json!({"messages": Value::from_iter(messages)}).to_string().into_bytes();
        request
    }
}

/// Refuses a list of sinks unless each could be sent to.
pub(crate) fn check_sinks(entries: &[Value]) -> Result<()> {
    if entries.len() > MOST_SINKS {
        return Err(Error::OverLimit(format!("a stack may have {MOST_SINKS} event_sinks")));
    }
    entries.iter().enumerate().try_for_each(|(index, entry)| {
        let refusal = |why| Error::BadRequest(shorten(format!("event_sinks[{index}]: {why}")));
        Sink::read(entry).map(drop).map_err(refusal)
    })
}

/// Properties are left out, since whoever can read the queue may not know the stack's secrets.
fn message(event: &Event) -> Value {
    let (name, type_name) =
        event.resource.clone().unwrap_or((event.stack_name.clone(), "OS::Heat::Stack".to_owned()));
    json!({
        "timestamp": format!("{:.6}", event.time).trim_end_matches('Z'),
        "version": "0.1",
        "type": "os.heat.event",
        "id": event.id(),
        "payload": {
            "resource_name": name,
            "physical_resource_id": event.physical_id,
            "stack_id": event.stack_id,
            "resource_action": event.status.action.as_str(),
            "resource_status": event.status.state.as_str(),
            "resource_status_reason": event.reason,
            "resource_type": type_name,
            "resource_properties": {},
            "version": "0.1",
        },
    })
}

/// The sinks of one operation, and how far they have been told. One that fails is told no more,
/// and an operation that is resumed tells them all again.
pub(super) struct Sinks<'a> {
    walk: &'a Walk,
    sinks: Vec<Sink>,
    told: Arc<Mutex<u64>>,
}

/// Moves a cursor forward, and gives where it was.
fn advance(cursor: &Mutex<u64>, to: u64) -> u64 {
    let mut cursor = cursor.lock();
    let was = *cursor;
    *cursor = was.max(to);
    was
}

impl<'a> Sinks<'a> {
    /// There are none for an operation that is part of another, which speaks for it.
    pub async fn of(walk: &'a Walk) -> Self {
        let Walk { context, operation } = walk;
        let stack = context.stack.record();
        let mut sinks = Vec::new();
        if (stack.parent().is_none() || operation.origin.is_none())
            && let Ok(entries) = context.event_sinks().await
        {
            sinks.extend(entries.iter().take(MOST_SINKS).filter_map(|it| Sink::read(it).ok()));
        }
        let told: Arc<Mutex<u64>> = match stack.parent() {
            None => context.tree.told_to_sinks.clone(),
            Some(_) => Arc::default(),
        };
        advance(&told, operation.first_event.saturating_sub(1));
        Self { walk, sinks, told }
    }

    /// Tells them of events for as long as some work takes.
    pub async fn beside<T>(&mut self, work: impl Future<Output = T>) -> T {
        if self.sinks.is_empty() {
            return work.await;
        }
        let (ended, mut has_ended) = tokio::sync::oneshot::channel();
        let telling = async {
            while tokio::time::timeout(PAUSE, &mut has_ended).await.is_err() {
                self.tell().await;
            }
        };
        let working = async {
            let outcome = work.await;
            ended.send(()).ok();
            outcome
        };
        futures::future::join(working, telling).await.0
    }

    /// Tells them of all that has happened since the last time.
    pub async fn tell(&mut self) {
        let Walk { context, .. } = self.walk;
        let (root, path) = (&context.tree.root_id, context.stack.record().path());
        let last = context.tree.last_event();
        loop {
            let told = *self.told.lock();
            if self.sinks.is_empty() || told >= last {
                return;
            }
            let scan = Scan::prefix(keys::events(root)).after(keys::event(root, told));
            let page = context.host().store.scan::<Event>(scan.limit(EVENTS_AT_ONCE)).await;
            let mut events = Vec::from_iter(page.into_iter().flatten().map(|(_, event)| event));
            // An operation that has taken this one's place may have been quicker.
            let told = advance(&self.told, events.last().map_or(last, |event| event.sequence));
            events.retain(|event| event.sequence > told && event.path.starts_with(&path));
            // Nobody is told of what a power cut could undo.
            if !events.is_empty() && context.tree.sync().await.is_ok() {
                self.send(&events).await;
            }
        }
    }

    async fn send(&mut self, events: &[Event]) {
        let (context, mut working) = (&self.walk.context, Vec::new());
        for sink in std::mem::take(&mut self.sinks) {
            let request = sink.request(events, &context.tree.root_id);
            let sending = async { context.services.session()?.send(&request).await };
            let cause = match tokio::time::timeout(PATIENCE, sending).await {
                Ok(Ok(answer)) if answer.is_success() => {
                    working.push(sink);
                    continue;
                }
                Ok(Ok(answer)) => format!("it answers {}", answer.status),
                Ok(Err(fault)) => fault.message,
                Err(_) => "it does not answer".to_owned(),
            };
            let (Sink::ZaqarQueue { target, .. }, stack) = (sink, context.stack.record());
            let reason =
                format!("The event sink {target} hears no more of this operation: {cause}");
            let noted = StackRecord { reason: shorten(reason), ..(*stack).clone() };
            context.tree.write(|write| write.stack_event(&noted));
        }
        self.sinks = working;
    }
}
