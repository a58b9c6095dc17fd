//! Records how a task ended, in one write.

use std::sync::Arc;

use serde_json::Value;

use super::perform::Done;
use super::set_status;
use crate::error::{Stop, Work};
use crate::records::{Driver, Handover, ResourceRecord, Running, Standing, Task, keys};
use crate::state::{Cell, Context, Write};
use crate::{Action, Failure, inbox, snapshot};

pub(super) async fn conclude(
    context: &Context,
    cell: &Arc<Cell>,
    running: &Running,
    result: Result<Done, Failure>,
) -> Work {
    // These change nothing that the next update cannot take back. A check that could
    // not ask the cloud says nothing of the resource.
    let is_harmless =
        matches!(running.task, Task::Snapshot(_) | Task::PrepareReplace | Task::Check)
            && result.is_err()
            && !running.was_broken;
    let result = match result {
        Ok(Done::Unfit(cause)) => Err(explain(context, cell, running, Failure::new(cause)).await?),
        Ok(done) => Ok(done),
        Err(failure) => Err(explain(context, cell, running, failure).await?),
    };
    let root = match running.task {
        Task::Snapshot(_) => context.tree.stack(&context.tree.root_id).await?,
        _ => None,
    };
    let failure = result.as_ref().err().cloned();
    let is_gone = result.is_ok()
        && matches!(running.task, Task::Delete | Task::Forget | Task::DeleteSnapshot);

    context.tree.write(|write| {
        let part = cell.amend(|record, unwritten| {
            unwritten.clear();
            let ended = record.running.take()?;
            for segment in 0..ended.segments {
                write.batch.delete(keys::journal(&record.id, segment));
            }
            let part = saved_part(context, record, &ended, &result);
            match result {
                Ok(done) => succeed(context, record, *ended, done, write),
                Err(failure) => {
                    fail(context, record, *ended, failure, write);
                    record.intact |= is_harmless && record.made;
                }
            }
            part
        });
        if let Some((root, part)) = root.zip(part) {
            let part = root.add(part);
            context.with(root).save(&part, &mut write.batch);
        }
        if is_gone {
            erase(context, cell, write);
        } else {
            context.save(cell, &mut write.batch);
        }
    });

    let mut activity = context.tree.activity.lock();
    if !activity.is_empty() {
        activity.remove(&context.path_to(&cell.name));
    }
    drop(activity);
    if !is_gone && !matches!(running.task, Task::Signal(_)) {
        inbox::drain(context, cell);
    }
    failure.map_or(Ok(()), |failure| Err(Stop::Failed(failure)))
}

/// A failure with no secret in it. If a plugin has only passed on its child's
/// failure, that is given instead, for the sake of its path.
async fn explain(
    context: &Context,
    cell: &Cell,
    running: &Running,
    mut failure: Failure,
) -> Work<Failure> {
    let record = cell.record();
    if let Some(child) = context.child(&record).await? {
        let child = child.stack.record();
        let cause = child.failure().filter(|_| child.operation.id.starts_with(&running.id));
        if let Some(cause) = cause.filter(|cause| failure.message.contains(&cause.to_string())) {
            failure = cause.clone();
        }
    }
    failure.message = context.secrets(&record).message(&failure.message);
    Ok(failure)
}

fn succeed(
    context: &Context,
    record: &mut ResourceRecord,
    ended: Running,
    done: Done,
    write: &mut Write<'_>,
) {
    let action = ended.task.action();
    record.doubts.retain(|doubt| doubt.is_sweepable() || doubt.may_leak);
    match done {
        Done::Outcome(outcome) => {
            (record.reference, record.attributes) = (outcome.reference, outcome.attributes);
        }
        Done::Checked(drift) => record.drift = drift,
        Done::Signalled(Some(reason)) => {
            write.resource_event(
                &context.stack.record(),
                record,
                Action::Signal.complete(),
                reason,
            );
        }
        Done::Signalled(None) | Done::Unfit(_) | Done::Saved(_) | Done::Nothing => {}
    }
    match ended.task {
        Task::PrepareReplace => record.handover = Handover::Done,
        Task::UndoReplace => record.handover = Handover::None,
        Task::Restore { .. } => record.restored_by = ended.operation,
        Task::Signal(_) | Task::DeleteSnapshot => {}
        Task::Update { new, .. } => {
            (record.properties, record.attempted) = (new, None);
            record.drift.clear();
            record.operation = ended.operation;
        }
        _ => record.operation = ended.operation,
    }
    if let Some(action) = action {
        set_status(context, record, action.complete(), None, write);
        record.made = true;
    }
}

fn fail(
    context: &Context,
    record: &mut ResourceRecord,
    ended: Running,
    failure: Failure,
    write: &mut Write<'_>,
) {
    if let Task::Signal(_) = ended.task {
        let stack = context.stack.record();
        write.resource_event(&stack, record, Action::Signal.failed(), failure.to_string());
        return;
    }
    let action = ended.task.action().unwrap_or(match ended.task {
        Task::DeleteSnapshot => Action::Delete,
        _ => Action::Update,
    });
    if let Task::Update { new, .. } = ended.task {
        record.attempted = Some(Box::new(new));
    }
    record.operation = ended.operation;
    set_status(context, record, action.failed(), Some(failure), write);
}

/// Moves what a snapshot task made out of the resource, into a record of its own.
/// That happens after a failure too, so that deleting the snapshot cleans up.
fn saved_part(
    context: &Context,
    record: &mut ResourceRecord,
    ended: &Running,
    result: &Result<Done, Failure>,
) -> Option<ResourceRecord> {
    let (Task::Snapshot(snapshot), Driver::Plugin(_)) = (&ended.task, &record.driver) else {
        return None;
    };
    let objects: Vec<_> =
        ended.made.iter().filter(|it| record.ledger.contains(it)).cloned().collect();
    let saved = match result {
        Ok(Done::Saved(saved)) => saved.clone(),
        _ if objects.is_empty() => return None,
        _ => Value::Null,
    };
    objects.iter().for_each(|object| record.release(object));
    let name = snapshot::part_name(snapshot, &context.path_to(&record.name));
    Some(ResourceRecord {
        standing: Standing::Saved { snapshot: snapshot.clone(), saved: Box::new(saved) },
        status: Action::Snapshot.complete(),
        made: true,
        properties: record.properties.clone(),
        unvouched: record.unvouched.clone(),
        sensitive: record.sensitive.clone(),
        secrets: record.secrets.clone(),
        physical_id: record.physical_id.clone(),
        ledger: objects,
        ..ResourceRecord::new(&name, &record.type_name, record.driver.clone())
    })
}

/// Drops an incarnation's record, and all that is stored for it elsewhere.
fn erase(context: &Context, cell: &Cell, write: &mut Write<'_>) {
    let record = cell.record();
    if let Some(access_key) = &record.guest {
        write.batch.delete(keys::guest(access_key));
    }
    if let Some(server) = &record.deployments_to {
        write.batch.delete(keys::listener(&context.stack.record().tenant, server));
    }
    for position in record.inbox.clone() {
        write.batch.delete(keys::inbox(&record.id, position));
    }
    context.remove(cell, write);
}
