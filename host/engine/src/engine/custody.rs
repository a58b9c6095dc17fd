//! The steps of a root stack's move from or to Heat, on the host that holds its lease.

use serde_json::Value;

use super::commands::{admit, begin, check_all_is_exported};
use crate::error::{Error, Result};
use crate::operation::Launch;
use crate::records::{Goal, Past, StackRecord, Stage, Transit, Transition, keys};
use crate::requests::Leg;
use crate::state::{Context, Write};
use crate::status::Action;

/// `forgetting` is the operation that would drop the stack's records. Each step can be repeated,
/// but for a release: only one mover may be the first to tell Heat.
pub(super) async fn take(context: &Context, leg: Leg, forgetting: Launch) -> Result<()> {
    use Stage::{Copied, Leaving, Released, Verified};
    let stack = context.stack.record();
    let stage = stack.transit.as_ref().map(|it| it.stage);
    let enter = |next: Option<Stage>| {
        context.edit_stack(|record, write| {
            check(context, record, (stage, next))?;
            set_stage(record, next, write);
            Ok(())
        })
    };
    match (leg, stage) {
        (Leg::Verify, Some(Copied)) => {
            let export = context.host().store.get(&keys::adoption(&stack.id)).await?;
            recall(context, &export.unwrap_or_default()).await?;
            enter(Some(Verified))
        }
        (Leg::Release, Some(Verified)) => enter(Some(Released)),
        (Leg::Leave, None) => {
            check_all_is_exported(context).await.and_then(|()| enter(Some(Leaving)))
        }
        (Leg::Settle, Some(Released | Leaving)) => enter(None),
        (Leg::Verify, Some(Verified | Released)) | (Leg::Leave, Some(Leaving)) => Ok(()),
        (Leg::Settle, None) => Ok(()),
        (Leg::Forget, Some(_)) if stack.is_being_abandoned() => Ok(()),
        (Leg::Forget, Some(_)) => begin(context, forgetting, None, |_, _| Ok(())).await,
        _ => Err(out_of_turn(&stack)),
    }
}

fn out_of_turn(stack: &StackRecord) -> Error {
    Error::Outdated(format!("Stack {} is at another stage of its move.", stack.name))
}

fn check(
    context: &Context,
    stack: &StackRecord,
    (from, to): (Option<Stage>, Option<Stage>),
) -> Result<()> {
    if stack.transit.as_ref().map(|it| it.stage) != from {
        return Err(out_of_turn(stack));
    }
    admit(stack, &Goal::Abandon)?;
    super::apart::check_none_is_under_way(context)?;
    if to == Some(Stage::Leaving) && !context.tree.is_quiet() {
        return Err(Error::InProgress { stack: stack.name.clone(), action: Action::Signal });
    }
    Ok(())
}

fn set_stage(stack: &mut StackRecord, next: Option<Stage>, write: &mut Write<'_>) {
    let fingerprint = stack.transit.take().map(|it| it.fingerprint).unwrap_or_default();
    stack.transit = next.map(|stage| Transit { stage, fingerprint });
    write.batch.delete(keys::adoption(&stack.id));
}

/// Has a stack and all that it holds show the statuses and times that Heat showed.
async fn recall(context: &Context, export: &Value) -> Result<()> {
    for incarnation in context.stack.current_incarnations() {
        let entry = &export["resources"][&incarnation.name];
        if let Some(child) = context.child(&incarnation.record()).await? {
            Box::pin(recall(&child, entry)).await?;
        }
        if let Some(past) = Past::in_entry(entry, Past::OF_RESOURCE) {
            context.edit(&incarnation, |record| {
                record.created_at = past.created_at;
                record.life.apply(Transition::Recall(past.action, past.updated_at))
            })?;
        }
    }
    let Some(past) = Past::in_entry(export, Past::OF_STACK) else { return Ok(()) };
    context.edit_stack(|record, write| {
        (record.status, record.reason) = (past.action.complete(), past.reason);
        record.updated_at = past.updated_at;
        write.stack_event(record);
        Ok(())
    })
}
