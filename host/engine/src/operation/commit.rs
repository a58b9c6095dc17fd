//! The point between an operation's two phases, after which there is no way back.

use super::lifecycle::make_good;
use super::moves;
use super::walk::Walk;
use crate::assess::harm;
use crate::error::{Failure, Stop, Work};
use crate::records::{Harm, Move, StackRecord};
use crate::state::{Context, Write};

/// Records that the stack and all below it have reached their definitions, in one write.
///
/// A root stack's commit ends an epoch. A nested stack commits only for a batch of a rolling
/// update or for a signal, and that covers only what its operation has done.
pub(super) async fn commit(walk: &Walk) -> Work {
    let Walk { context, operation } = walk;
    let is_root = context.stack.record().parent().is_none();
    let mut stacks = walk.subtree().await?;
    if is_root {
        stacks.iter().try_for_each(check_nothing_is_lent)?;
        moves::check_all_have_arrived(context).await?;
        check_clean_up(&stacks).await?;
    } else {
        stacks.retain(|it| it.stack.record().operation.first_event >= operation.first_event);
    }
    let released = if is_root { moves::released(context) } else { Vec::new() };
    context.tree.write(|write| {
        context.edit_stack_in(write, |stack, write| {
            walk.check_current(stack)?;
            make_good(stack, write);
            stack.operation.has_committed = true;
            if is_root {
                stack.operation.provenance.released = released;
                end_epoch(stack);
            }
            Ok::<_, Stop>(())
        })?;
        if is_root {
            stacks.iter().for_each(|it| keep_imports(it, write));
        } else if let Some(root) = context.at_root().filter(|_| operation.origin.is_none()) {
            root.note_change(write);
        }
        for below in stacks.iter().skip(1) {
            let record = below.stack.record();
            if record.last_good.as_ref() == Some(&record.definition) {
                continue;
            }
            below.edit_stack_in(write, |stack, write| {
                make_good(stack, write);
                Ok::<_, Stop>(())
            })?;
            // The end of an epoch outdates every baseline. Short of that, each goes by itself.
            let parent = record.parent().filter(|_| !is_root);
            let above = parent.and_then(|it| Some((context.tree.loaded(&it.stack_id)?, it)));
            if let Some((stack, parent)) = above
                && let Some(holder) = stack.current(&parent.resource_name)
            {
                holder.amend(|record, _| record.history.baseline = None);
                context.with(stack).save(&holder, &mut write.batch);
            }
        }
        Ok(())
    })
}

/// Makes the moves final. Only the history remembers them from here on.
fn end_epoch(root: &mut StackRecord) {
    root.epoch.0 += 1;
    root.is_changed_apart = false;
    let (moves, operation) = (std::mem::take(&mut root.unsettled).moves, &mut root.operation);
    let Some(steering) = operation.steering.take() else { return };
    for (id, to) in steering.destinations() {
        let from = moves.get(id).map(|it| it.from.clone()).filter(|from| from != to);
        operation.provenance.moved.extend(from.map(|from| Move { from, to: to.clone() }));
    }
    operation.steering = steering.for_clean_up().unless_plain();
}

/// Makes the objects that a stack has imported its own, to delete.
fn keep_imports(context: &Context, write: &mut Write<'_>) {
    for incarnation in context.stack.incarnations() {
        let record = incarnation.record();
        if record.history.is_lent && record.life.departure().is_none() {
            incarnation.amend(|record, _| record.history.is_lent = false);
            context.save(&incarnation, &mut write.batch);
        }
    }
}

/// Fails while a rollback is still possible if the clean-up would be refused.
async fn check_clean_up(stacks: &[Context]) -> Work {
    for context in stacks {
        for record in context.stack.incarnations().iter().map(|it| it.record()) {
            if record.life.departure().is_some() {
                harm::permit(context, &record, Harm::End).await?;
                Box::pin(harm::permit_within(context, &record)).await?;
            }
        }
    }
    Ok(())
}

/// Fails if a resource that stays has given up something that it needs, and not got it back.
fn check_nothing_is_lent(context: &Context) -> Work {
    for record in context.stack.incarnations().iter().map(|incarnation| incarnation.record()) {
        if let Some((claim, _)) =
            record.claims.yielded.first().filter(|_| record.life.departure().is_none())
        {
            let key = context.secrets(&record).message(&claim.key);
            let message = format!("another resource has taken {key}, which this one still needs");
            return Err(Stop::Failed(Failure::at(context.path_to(&record.name), message)));
        }
    }
    Ok(())
}
