//! The commands that concern one resource.

use std::sync::Arc;

use cresset_contract::Message;

use super::signals;
use crate::error::{Entity, Error, Failure, Result};
use crate::operation;
use crate::records::{Author, Transition};
use crate::requests::ResourceAction;
use crate::state::{Context, Incarnation, inbox};
use crate::status::Action;
use crate::text::shorten;

/// `lapse` is why the stack can do no work of its own, if it cannot.
pub(super) fn act(
    context: &Context,
    (name, action): (&str, ResourceAction),
    author: Option<Author>,
    lapse: Option<&Error>,
) -> Result<()> {
    let missing = || Entity::Resource.missing(name);
    match action {
        ResourceAction::ClearHook(hook) => operation::clear_hook(context, name, &hook),
        ResourceAction::Signal(body) => {
            // An old incarnation may be waiting for one before it can be deleted.
            let is_at_work = |it: &Arc<Incarnation>| it.record().life.status().is_in_progress();
            let at_work = context.stack.named(name).into_iter().rfind(is_at_work);
            let incarnation = at_work.or(context.stack.current(name)).ok_or_else(missing)?;
            let message = Message { source: inbox::USER.to_owned(), body };
            signals::admit(context, &incarnation, &message, lapse)
        }
        ResourceAction::MarkUnhealthy { unhealthy, reason } => {
            let has_id = |incarnation: &Arc<Incarnation>| {
                let record = incarnation.record();
                record.kept.physical_id.as_deref() == Some(name) || record.reference() == name
            };
            let incarnation = context
                .stack
                .current(name)
                .or_else(|| context.stack.current_incarnations().into_iter().find(has_id));
            mark(context, &*incarnation.ok_or_else(missing)?, (unhealthy, reason), author)
        }
        ResourceAction::Settle(id) => settle(context, name, id.as_deref()),
    }
}

fn mark(
    context: &Context,
    incarnation: &Incarnation,
    (unhealthy, reason): (bool, Option<String>),
    author: Option<Author>,
) -> Result<()> {
    let reason =
        reason.unwrap_or_else(|| "state changed by resource_mark_unhealthy api".to_owned());
    let cause = Failure::new(shorten(reason));
    context.tree.write(|write| {
        let status = incarnation.record().life.status();
        if status.is_in_progress() || status.action == Action::Delete {
            let stack = context.stack.record().name.clone();
            return Err(Error::InProgress { stack, action: status.action });
        }
        let transition =
            if unhealthy { Transition::Mark(cause) } else { Transition::Unmark(cause) };
        write.author = author;
        context.at_root().inspect(|root| root.note_change(write));
        context.advance(incarnation, transition, write)
    })
}

fn settle(context: &Context, name: &str, id: Option<&str>) -> Result<()> {
    let is_meant = |doubt: &crate::records::Doubt| {
        doubt.is_outstanding() && id.is_none_or(|id| doubt.id == id)
    };
    let mut incarnations = context.stack.named(name);
    if incarnations.is_empty() {
        return Err(Entity::Resource.missing(name));
    }
    incarnations.retain(|incarnation| {
        incarnation.record().life.running().is_none()
            && incarnation.record().ledger.doubts.iter().any(is_meant)
    });
    if incarnations.is_empty() {
        return Err(Error::BadRequest(format!("resource {name:?} has no such request in doubt")));
    }
    for incarnation in incarnations {
        context.edit(&incarnation, |record| record.ledger.doubts.retain(|doubt| !is_meant(doubt)));
    }
    Ok(())
}
