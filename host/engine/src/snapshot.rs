//! Snapshots of a root stack.
//!
//! What a snapshot saves of a resource is an incarnation of its own, a part, kept in
//! the root stack. It has the ledger of the objects made for it, so it is deleted by
//! the same durable tasks as anything else, even when the resource is long gone.

use std::sync::Arc;

use cresset_store::Scan;
use cresset_template::Library;
use futures::future::join_all;

use crate::error::{Entity, Error, Result, Stop, Work, unless_failed};
use crate::ids::{SnapshotId, StackId};
use crate::prepare::upgrade;
use crate::records::{
    Definition, Goal, ResourceRecord, Snapshot, StackRecord, Standing, Task, keys,
};
use crate::state::{Context, Incarnation, Stack, Write};
use crate::status::Action;
use crate::task::{self, part_name};

pub fn parts(context: &Context, id: &SnapshotId) -> Vec<Arc<Incarnation>> {
    let is_part = |incarnation: &Arc<Incarnation>| matches!(incarnation.record().life.standing(), Standing::Saved { snapshot, .. } if snapshot == id);
    context.stack.incarnations().into_iter().filter(is_part).collect()
}

pub async fn get(context: &Context, id: &str) -> Result<Snapshot> {
    let is_an_id = uuid::Uuid::try_parse(id).is_ok();
    let found = match is_an_id {
        true => context.host().store.get(&(keys::snapshots(&context.stack.id) + id)).await?,
        false => None,
    };
    found.ok_or_else(|| Entity::Snapshot.missing(id))
}

pub async fn all(context: &Context) -> Result<Vec<Snapshot>> {
    let found = context.host().store.scan(Scan::prefix(keys::snapshots(&context.stack.id))).await?;
    Ok(found.into_iter().map(|(_, snapshot)| snapshot).collect())
}

/// The definition that a restore heads for, and its files.
pub async fn sources(context: &Context, snapshot: &Snapshot) -> Result<(Definition, Arc<Library>)> {
    let (mut definition, library) = context.sources_of(&snapshot.definition).await?;
    // The resources' state cannot go back to the versions that the snapshot was taken with.
    definition.versions.clone_from(&context.stack.record().versions);
    Ok((definition, library))
}

pub fn put(stack_id: &StackId, snapshot: &Snapshot, write: &mut Write<'_>) {
    write.batch.put(keys::snapshots(stack_id) + &snapshot.id, snapshot);
}

/// Gives the snapshot that a root stack was taking the status that the stack has now.
pub fn note_end(stack: &StackRecord, write: &mut Write<'_>) {
    if let Some(snapshot) = stack.operation.taking.clone() {
        put(
            &stack.id,
            &Snapshot { status: stack.status, reason: stack.reason.clone(), ..snapshot },
            write,
        );
    }
}

/// Fails the snapshot that a root stack is taking, as another operation takes over.
pub fn interrupt(stack: &StackRecord, write: &mut Write<'_>) {
    if let Some(snapshot) = stack.operation.taking.clone().filter(|_| stack.status.is_in_progress())
    {
        let reason = "another operation took over the stack".to_owned();
        put(&stack.id, &Snapshot { status: Action::Snapshot.failed(), reason, ..snapshot }, write);
    }
}

/// What a snapshot saved of the resource at a path, if anything.
pub fn part_at(
    root: &Stack,
    snapshot: &SnapshotId,
    path: &[String],
) -> Option<Arc<ResourceRecord>> {
    root.named(&part_name(snapshot, path)).pop().map(|part| part.record())
}

/// The task that restores a resource, if the snapshot saved anything of it.
pub async fn restore_task(
    context: &Context,
    snapshot: &SnapshotId,
    record: &ResourceRecord,
) -> Result<Option<Task>> {
    let Some(root) = context.tree.stack(&context.tree.root_id).await? else { return Ok(None) };
    let Some(part) = part_at(&root, snapshot, &context.path_to(&record.name)) else {
        return Ok(None);
    };
    let Standing::Saved { saved, .. } = part.life.standing() else { return Ok(None) };
    Ok(Some(Task::Restore { saved: *saved.clone(), objects: part.ledger.objects.clone() }))
}

/// Marks a snapshot as being deleted, and deletes it in the background.
pub async fn begin_delete(context: &Context, id: &str) -> Result<()> {
    let snapshot = get(context, id).await?;
    let stack = context.stack.record();
    let is_in_use = matches!(&stack.operation.goal, Goal::Snapshot { snapshot } | Goal::Restore { snapshot } if **snapshot == *id);
    if is_in_use && stack.status.is_in_progress() {
        return Err(Error::NotSupported(
            "Deleting a snapshot that is being taken or restored".to_owned(),
        ));
    }
    let snapshot = Snapshot {
        status: Action::Delete.in_progress(),
        reason: "Snapshot DELETE started".to_owned(),
        ..snapshot
    };
    context.tree.write(|write| put(&stack.id, &snapshot, write));
    carry_on(context, snapshot);
    Ok(())
}

/// Goes on deleting a snapshot in the background, if it is being deleted.
pub fn carry_on(context: &Context, snapshot: Snapshot) {
    if snapshot.status == Action::Delete.in_progress() {
        let owned = context.clone();
        context.tree.spawn(async move { delete(&owned, snapshot, Task::DeleteSnapshot).await });
    }
}

/// Deletes every snapshot of a root stack, or with `forget` only their records. One that fails
/// does not keep the others.
pub async fn delete_all(context: &Context, forget: bool) -> Work {
    let (mut result, task) = (Ok(()), if forget { Task::Forget } else { Task::DeleteSnapshot });
    for snapshot in all(context).await? {
        match delete(context, snapshot, task.clone()).await {
            Err(failure @ Stop::Failed(_)) => result = result.and(Err(failure)),
            deleted => deleted?,
        }
    }
    result?;
    // A task that was under way when its snapshot was deleted has left its part since.
    for part in context.stack.incarnations().iter().filter(|it| it.record().life.is_saved()) {
        delete_part(context, part, task.clone()).await?;
    }
    Ok(())
}

async fn delete(context: &Context, snapshot: Snapshot, task: Task) -> Work {
    let stack_id = &context.stack.id;
    let _snapshot =
        context.tree.unless_halted(context.stack.names.lock(&format!("{}/", snapshot.id))).await?;
    let parts = parts(context, &snapshot.id);
    let results = join_all(parts.iter().map(|part| delete_part(context, part, task.clone()))).await;
    match results.into_iter().collect::<Work>() {
        Err(Stop::Failed(mut failure)) => {
            let failed = Snapshot {
                status: Action::Delete.failed(),
                reason: failure.to_string(),
                ..snapshot
            };
            context.tree.write(|write| put(stack_id, &failed, write));
            failure.message =
                format!("could not delete snapshot {}: {}", failed.id, failure.message);
            Err(Stop::Failed(failure))
        }
        deleted => deleted.map(|()| {
            context.tree.write(|write| {
                write.batch.delete(keys::snapshots(stack_id) + &snapshot.id);
                write.batch.delete(keys::definitions(stack_id) + &snapshot.definition);
            });
        }),
    }
}

async fn delete_part(context: &Context, part: &Arc<Incarnation>, task: Task) -> Work {
    let _name = context.tree.unless_halted(context.stack.names.lock(&part.name)).await?;
    let mut slot = context.services.account.slot().await;
    if !context.stack.holds(part) {
        return Ok(());
    }
    if part.record().life.running().is_none() {
        unless_failed(upgrade(context, part).await)?;
        context
            .tree
            .write(|write| task::begin(context, part, task::by_itself(context, task), write))?;
    }
    task::finish(context, part, &mut slot).await
}
