//! What stands in the way of ending or wiping an incarnation: protection, and a reviewed plan.

use super::claims::{Obstacle, resting_on};
use crate::error::{Stop, Work, unless_failed};
use crate::plan::{Reading, is_deleted_in_cloud};
use crate::records::{Harm, ResourceRecord};
use crate::state::{Context, Placed};
use crate::task::observe;

/// Whether a fresh read finds that an incarnation's object no longer exists.
pub(crate) async fn is_gone(context: &Context, record: &ResourceRecord) -> Work<bool> {
    let Some(pin) = record.driver.pin() else { return Ok(false) };
    let read = async { observe(context, record, &*context.reader(pin).await?).await };
    Ok(matches!(unless_failed(Box::pin(read).await)?, Some(Reading::Gone)))
}

/// An incarnation's path, if it is protected and still has something to lose.
pub(crate) async fn guarded(context: &Context, record: &ResourceRecord) -> Work<Option<String>> {
    let is_guarded = context.is_guarded(record) && !is_gone(context, record).await?;
    Ok(is_guarded.then(|| context.path_to(&record.name).join("/")))
}

/// The same for an incarnation, or for any that would go with it.
pub(crate) async fn guarded_within(
    context: &Context,
    record: &ResourceRecord,
) -> Work<Option<String>> {
    if !context.is_near_protection(&record.name) || context.is_moving(record) {
        return Ok(None);
    } else if let Some(path) = guarded(context, record).await? {
        return Ok(Some(path));
    }
    let Some(child) = context.child(record).await? else { return Ok(None) };
    guarded_in(&child).await
}

/// The same for any of a stack's incarnations.
pub(crate) async fn guarded_in(context: &Context) -> Work<Option<String>> {
    for member in context.stack.incarnations() {
        // The depth of nesting is limited, which bounds the recursion.
        if let Some(path) = Box::pin(guarded_within(context, &member.record())).await? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Why a step is refused that would harm the resource at a path.
pub(crate) fn refusal(path: &str, deed: &str) -> String {
    format!("{path} is protected, and this would {deed} it. To allow that, unprotect it first")
}

/// Fails unless the operation under way may do this to an incarnation.
pub(crate) async fn permit(context: &Context, record: &ResourceRecord, harm: Harm) -> Work {
    let (protected, deed) = match harm {
        Harm::Wipe => (Box::pin(guarded(context, record)).await?, "rebuild"),
        Harm::End => (Box::pin(guarded_within(context, record)).await?, "remove"),
    };
    if let Some(path) = protected {
        return Err(Stop::failed(refusal(&path, deed)));
    } else if is_reviewed(context, record, harm) || is_gone(context, record).await? {
        return Ok(());
    }
    let path = context.path_to(&record.name).join("/");
    Err(Stop::failed(format!("the update would {deed} {path}, which the saved plan does not do")))
}

/// Whether a harm is within the saved plan that is being applied, if one is.
fn is_reviewed(context: &Context, record: &ResourceRecord, harm: Harm) -> bool {
    let steering = context.steering();
    let Some(reviewed) = steering.as_ref().and_then(|it| it.reviewed.as_ref()) else { return true };
    let began = context.root().and_then(|root| root.updated_at);
    let is_new = !record.life.is_made() || began.is_some_and(|at| record.created_at > at);
    let holders = context.holders();
    let mut own_and_above = [&record.id].into_iter().chain(holders.iter().map(|it| &it.id));
    is_new || own_and_above.any(|id| reviewed.get(id) >= Some(&harm))
}

/// Fails if a departed incarnation's delete would take with it something protected that lies within
/// its objects.
pub(crate) async fn permit_within(context: &Context, record: &ResourceRecord) -> Work {
    if context.root().is_none_or(|root| root.protected.is_empty()) || !is_deleted_in_cloud(record) {
        return Ok(());
    }
    for Obstacle { holder, record, yielding, evicted_from } in resting_on(context, record).await? {
        let supports = evicted_from.map(|id| context.tree.index().with_physical_id(&id));
        let leaves =
            |it: &Placed| context.with(it.stack.clone()).is_leaving(&it.incarnation.record());
        if yielding.must_go
            && supports.iter().flatten().all(leaves)
            && let Some(path) = guarded(&context.with(holder.stack), &record).await?
        {
            return Err(Stop::failed(refusal(&path, "delete")));
        }
    }
    Ok(())
}
