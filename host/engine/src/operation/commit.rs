//! The point between an operation's two phases, after which there is no way back.

use super::lifecycle::make_good;
use super::walk::Walk;
use crate::error::{Failure, Stop, Work};
use crate::state::Context;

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
    } else {
        stacks.retain(|it| it.stack.record().operation.first_event >= operation.first_event);
    }
    context.tree.write(|write| {
        context.edit_stack_in(write, |stack, write| {
            walk.check_current(stack)?;
            make_good(stack, write);
            stack.operation.has_committed = true;
            stack.epoch.0 += u64::from(is_root);
            Ok::<_, Stop>(())
        })?;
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

/// Fails if a resource that stays has given up something that it needs, and not got it back.
fn check_nothing_is_lent(context: &Context) -> Work {
    for record in context.stack.incarnations().iter().map(|incarnation| incarnation.record()) {
        if let Some((claim, _)) =
            record.claims.yielded.first().filter(|_| record.life.departure().is_none())
        {
            let key = context.secrets(&record).message(&claim.key);
            let message = format!("another resource has taken {key}, which this one still needs");
            return Err(Stop::Failed(Failure { path: context.path_to(&record.name), message }));
        }
    }
    Ok(())
}
