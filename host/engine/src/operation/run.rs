//! Starts operations in the background, and takes each through its phases.

use std::sync::Arc;

use futures::future::BoxFuture;
use tracing::Instrument as _;

use super::lifecycle::{self, Launch};
use super::sinks::Sinks;
use super::walk::Walk;
use super::{cleanup, commit, converge, metadata, moves, spans, visit};
use crate::error::{Error, Result, Stop, Work, unless_failed};
use crate::records::{Goal, Operation, ResourceRecord, StackRecord, Task, keys};
use crate::snapshot;
use crate::state::{Context, Write, trusts};

/// Begins an operation on a stored stack, in place of any that is under way.
/// `admit` may refuse it, or add to its write.
pub(crate) fn launch(
    context: &Context,
    launch: Launch,
    admit: impl FnOnce((&StackRecord, &mut Write<'_>)) -> Result<()>,
) -> Result<()> {
    context.edit_stack(|record, write| {
        admit((record, write))?;
        snapshot::interrupt(record, write);
        launch.apply(&context.stack, record, write);
        Ok::<_, Error>(())
    })?;
    carry_on(context);
    Ok(())
}

/// Begins a root stack, unless its name is taken. It is on disk when this returns.
pub(crate) async fn launch_root(
    context: &Context,
    launch: Launch,
    more: impl FnOnce(&mut Write<'_>),
) -> Result<()> {
    let stored = context.tree.write_checked(|write| {
        let record = lifecycle::store_new(&context.stack, launch, write);
        write.batch.require_absent(keys::name(&record.name, &record.tenant));
        write.batch.require_absent(keys::stack(&record.id));
        more(write);
    });
    match stored.await {
        Err(cresset_store::Error::Conflict) => {
            Err(Error::StackExists(context.stack.record().name.clone()))
        }
        stored => Ok(stored.map(|()| carry_on(context))?),
    }
}

/// Cancels the operation that is under way, and goes back to the last good definition.
pub(crate) fn roll_back(context: &Context, asked: Operation) -> Result<()> {
    lifecycle::turn_back(context, asked).map(|()| carry_on(context))
}

/// Runs the stack's operation in the background, unless it has ended or is running.
pub(crate) fn carry_on(context: &Context) {
    let stack = context.stack.record();
    let id = Some(stack.operation.id.clone());
    if stack.status.is_in_progress()
        && std::mem::replace(&mut *context.stack.started.lock(), id.clone()) != id
    {
        let walk = Walk { context: context.clone(), operation: stack.operation.clone() };
        context.tree.spawn(run(Arc::new(walk)).instrument(spans::of_operation(&stack)));
    }
}

fn run(walk: Arc<Walk>) -> BoxFuture<'static, Work> {
    Box::pin(async move {
        let mut sinks = Sinks::of(&walk).await;
        let work = Box::pin(async {
            match &walk.operation.goal {
                Goal::Check | Goal::Suspend | Goal::Resume | Goal::Snapshot { .. } => {
                    abort_what_is_overtaken(&walk);
                    visit::visit_all(&walk).await
                }
                _ => reshape(&walk).await,
            }
        });
        let failure = match sinks.beside(work).await {
            Ok(()) => None,
            Err(Stop::Failed(failure)) => {
                spans::note_failure();
                Some(failure)
            }
            Err(Stop::Superseded | Stop::Cancelled) => {
                // Overtaken from above, it is still the stack's operation, and its holder is waiting.
                lifecycle::cancel_if(&walk.context, |stack| walk.check_current(stack).is_ok());
                sinks.tell().await;
                return Ok(());
            }
            Err(stop) => return Err(stop),
        };
        if lifecycle::end(&walk, failure).await? {
            sinks.tell().await;
            // The end of a failed operation may be the start of its rollback.
            if walk.context.stack.record().parent().is_none() {
                walk.context.services.begin_operation(walk.context.host());
            }
            carry_on(&walk.context);
            lifecycle::announce_end(&walk.context).await?;
            metadata::refresh(&walk.context).await?;
            if walk.operation.task.is_none() {
                trusts::tidy(&walk.context).await?;
            }
        }
        Ok(())
    })
}

async fn reshape(walk: &Arc<Walk>) -> Work {
    let Walk { context, operation } = &**walk;
    let stack = context.stack.record();
    if operation.goal.reshapes() {
        abort_what_is_overtaken(walk);
    }
    if stack.is_emptied() {
        if operation.goal == Goal::Rollback || stack.parent().is_some() {
            return cleanup::delete_all(walk).await;
        }
        // A snapshot can hold a resource up, as a volume's does. A resource can also hold a
        // snapshot up, as a disk does that is a clone of its image, or still be saving its part.
        let delete_snapshots = || snapshot::delete_all(context, operation.goal == Goal::Abandon);
        unless_failed(delete_snapshots().await)?;
        cleanup::delete_all(walk).await?;
        return delete_snapshots().await;
    }
    if !operation.has_committed {
        moves::lend(walk).await?;
        converge::converge_all(walk, &context.compiled().await?).await?;
        if !operation.commits {
            return Ok(());
        }
        commit::commit(walk).await?;
    }
    cleanup::delete_departed(walk).await
}

/// Stops the child stacks of earlier operations, which would go on towards an old definition. A
/// rollback also stops what is still being made, since that is about to be deleted. Of an operation
/// that was cancelled, it waits only for what the cloud is at work on, and for no guest or timer.
fn abort_what_is_overtaken(walk: &Walk) {
    let goal = &walk.operation.goal;
    let is_in_vain = |record: &ResourceRecord| {
        let Some(running) = record.life.running() else { return false };
        let awaits_cloud = running.progress.has_sent && record.software.made.is_empty();
        running.cause.operation.as_ref().is_some_and(|id| *id != walk.operation.id)
            && ((running.orphaned && !awaits_cloud)
                || (goal.reshapes() && record.is_reshaping_a_child())
                || (*goal == Goal::Rollback && running.task == Task::Create))
    };
    for incarnation in walk.incarnations() {
        walk.abort(&walk.context, &incarnation, is_in_vain);
    }
}
