//! Each resource's durable, bounded queue of signals.
//!
//! A running task may take messages itself. Those that are left go, one at a time, to
//! the plugin's `signal` export, once no other task has the resource.

mod refresh;

use std::sync::Arc;

use cresset_contract::{Export, Import, Message};
use cresset_store::Batch;
use futures::future::BoxFuture;

use crate::error::{Stop, Work};
use crate::records::{Driver, ResourceRecord, Task, keys};
use crate::state::{Cell, Context};
use crate::{Action, Error, Result, operation, task};

/// The sources of messages, as plugins see them.
pub const USER: &str = "user";
pub const GUEST: &str = "guest";
pub const PEER: &str = "peer";
pub const DEPLOYMENTS: &str = "deployments";

/// Refuses a message unless the resource can take one now.
pub fn check(context: &Context, record: &ResourceRecord) -> Result<()> {
    let plugin = match &record.driver {
        Driver::Plugin(pin) => context.access.catalog.get(&pin.type_name),
        Driver::Template => None,
    };
    if !plugin
        .is_some_and(|it| it.manifest.has(Export::Signal) || it.rights.allows(Import::Signals))
    {
        return Err(Error::NotSupported(format!(
            "A signal to a resource of type {}",
            record.type_name
        )));
    }
    let action = record.status.action;
    if record.running.is_none() && matches!(action, Action::Suspend | Action::Delete) {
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

/// Adds a message to a batch of the tree's, and has it handled.
pub fn post(context: &Context, cell: &Arc<Cell>, message: &Message, batch: &mut Batch) {
    cell.amend(|record, _| {
        batch.put(keys::inbox(&record.id, record.inbox.end), message);
        record.inbox.end += 1;
    });
    context.save(cell, batch);
    drain(context, cell);
}

/// Checks a message, and posts it.
pub fn deliver(context: &Context, cell: &Arc<Cell>, message: &Message) -> Result<()> {
    check(context, &cell.record())?;
    context.tree.write(|write| post(context, cell, message, &mut write.batch));
    Ok(())
}

/// The oldest message, of which there must be one.
pub async fn first(context: &Context, cell: &Cell) -> Result<Message> {
    // The write that added it may not have been handed to the store yet.
    context.tree.write(|_| {});
    let key = keys::inbox(&cell.id, cell.record().inbox.start);
    let message = context.host().store.get(&key).await?;
    message.ok_or_else(|| Error::Store(format!("the signal {key} is missing")))
}

/// Drops the oldest message.
pub fn take_first(record: &mut ResourceRecord, batch: &mut Batch) {
    batch.delete(keys::inbox(&record.id, record.inbox.start));
    record.inbox.start += 1;
}

/// Has a resource's waiting messages handled in the background.
pub fn drain(context: &Context, cell: &Arc<Cell>) {
    if !cell.record().inbox.is_empty() {
        context.tree.spawn(handle_all(context.clone(), cell.clone()));
    }
}

fn handle_all(context: Context, cell: Arc<Cell>) -> BoxFuture<'static, Work> {
    Box::pin(async move {
        let name = context.tree.unless_halted(context.stack.names.lock(&cell.name)).await?;
        let mut slot = context.access.share.slot().await;
        task::finish_leftovers(&context, &cell.name, &mut slot).await?;
        let mut was_signalled = false;
        while !cell.record().inbox.is_empty() && context.stack.holds(&cell) {
            let message = first(&context, &cell).await?;
            was_signalled |= message.source != DEPLOYMENTS;
            if let Err(Stop::Interrupted(error)) = operation::upgrade(&context, &cell).await {
                return Err(Stop::Interrupted(error));
            }
            context.tree.write(|write| {
                cell.amend(|record, _| take_first(record, &mut write.batch));
                task::begin(&context, &cell, None, Task::Signal(message), write);
            });
            task::finish_leftovers(&context, &cell.name, &mut slot).await?;
        }
        drop((name, slot));
        if was_signalled { refresh::metadata(&context).await } else { Ok(()) }
    })
}
