//! Each resource's durable, bounded queue of signals. A running task may take messages
//! itself, and `operation::signals` handles those that are left.

use std::sync::Arc;

use cresset_contract::{Export, Import, Message};
use cresset_store::Batch;
use serde_json::Value;

use super::{Context, Incarnation};
use crate::error::{Error, Result};
use crate::records::{ResourceRecord, Task, keys};
use crate::status::Action;
use crate::text::json_size;

/// The sources of messages, as plugins see them.
pub const USER: &str = "user";
pub const GUEST: &str = "guest";
pub const PEER: &str = "peer";
pub const DEPLOYMENTS: &str = "deployments";

/// The message that says that a resource's metadata or one of its deployments has changed.
pub fn notice() -> Message {
    Message { source: DEPLOYMENTS.to_owned(), body: Value::Null }
}

/// Refuses a message unless the resource can take one now.
pub fn check(context: &Context, record: &ResourceRecord) -> Result<()> {
    let listens = context.type_of(record).is_some_and(|plugin| {
        plugin.manifest.has(Export::Signal) || plugin.rights.allows(Import::Signals)
    });
    if !listens {
        let type_name = &record.spec.type_name;
        return Err(Error::NotSupported(format!("A signal to a resource of type {type_name}")));
    }
    let action = record.life.status().action;
    if record.life.running().is_none() && matches!(action, Action::Suspend | Action::Delete) {
        return Err(Error::NotSupported(format!("Signal resource during {action}")));
    }
    let limit = context.host().options.inbox_messages;
    if record.inbox.end - record.inbox.start >= limit {
        return Err(Error::OverLimit(format!(
            "{limit} signals are waiting for resource {} already",
            record.name
        )));
    }
    Ok(())
}

/// A handle keeps its signals in its metadata, so one that would not fit there is refused while
/// its sender can still be told.
fn check_room(context: &Context, record: &ResourceRecord, message: &Message) -> Result<()> {
    /// For what is stored around each signal.
    const WRAPPING_BYTES: u64 = 160;
    let limit = context.type_of(record).map_or(u64::MAX, |plugin| plugin.limits.data_bytes);
    let running = match record.life.task() {
        Some(Task::Signal(running)) => json_size(&running.body),
        _ => 0,
    };
    let wrapping = (record.inbox.end - record.inbox.start + 2) * WRAPPING_BYTES;
    let held = record.kept.entries.bytes + record.inbox_bytes + running + wrapping;
    if message.source != DEPLOYMENTS && held + json_size(&message.body) > limit {
        let name = &record.name;
        let limit = format!("the signals of resource {name} may take {limit} bytes (data_bytes)");
        return Err(Error::OverLimit(limit));
    }
    Ok(())
}

/// Adds a message to a batch of the tree's, and has it handled.
pub fn post(
    context: &Context,
    incarnation: &Arc<Incarnation>,
    message: &Message,
    batch: &mut Batch,
) {
    incarnation.amend(|record, _| {
        if message.source == DEPLOYMENTS {
            // One that still waits stands for this one too, so a burst of changes is passed on once.
            if record.software.last_notice.is_some_and(|at| record.inbox.contains(&at)) {
                return;
            }
            record.software.last_notice = Some(record.inbox.end);
        }
        batch.put(keys::inbox(&record.id, record.inbox.end), message);
        record.inbox.end += 1;
        record.inbox_bytes += json_size(&message.body);
    });
    context.save(incarnation, batch);
    wake(context, incarnation);
}

/// Tells a resource that its metadata has changed, if it passes that on to a guest. It goes in
/// the batch that changes the metadata, so that no crash can come between the two.
pub fn post_notice(context: &Context, incarnation: &Arc<Incarnation>, batch: &mut Batch) {
    let record = incarnation.record();
    // A full inbox has such a message already.
    if record.relays_metadata() && check(context, &record).is_ok() {
        post(context, incarnation, &notice(), batch);
    }
}

/// Checks a message, and posts it.
pub fn deliver(context: &Context, incarnation: &Arc<Incarnation>, message: &Message) -> Result<()> {
    check(context, &incarnation.record())?;
    check_room(context, &incarnation.record(), message)?;
    context.tree.write(|write| {
        // The export has been made, and would lack whatever the signal brought about.
        if context.root().is_some_and(|root| root.is_being_abandoned()) {
            return Err(Error::NotSupported("A signal to a stack that is being abandoned".into()));
        }
        post(context, incarnation, message, &mut write.batch);
        Ok(())
    })
}

/// Whether a message to a resource is an alarm: an order to change other resources, which is
/// right only at the time when it is given. Any other message is a report, which can wait.
pub fn takes_alarms(context: &Context, record: &ResourceRecord) -> bool {
    context.type_of(record).is_some_and(|plugin| {
        plugin.manifest.has(Export::Signal)
            && (plugin.rights.allows(Import::Peers) || plugin.rights.allows(Import::Stacks))
    })
}

/// Has a resource's waiting messages, if it has any, handled in the background.
pub fn wake(context: &Context, incarnation: &Arc<Incarnation>) {
    if !incarnation.record().inbox.is_empty() {
        context.host().ports.courier.wake(context, incarnation);
    }
}

/// The oldest message, of which there must be one.
pub async fn first(context: &Context, incarnation: &Incarnation) -> Result<Message> {
    // The write that added it may not have been handed to the store yet.
    context.tree.write(|_| {});
    let key = keys::inbox(&incarnation.id, incarnation.record().inbox.start);
    let message = context.host().store.get(&key).await?;
    message.ok_or_else(|| Error::Store(format!("the signal {key} is missing")))
}

/// Drops the oldest message.
pub fn take_first(record: &mut ResourceRecord, batch: &mut Batch) {
    batch.delete(keys::inbox(&record.id, record.inbox.start));
    record.inbox.start += 1;
    if record.inbox.is_empty() {
        record.inbox_bytes = 0;
    }
}
