//! Gives the messages that no running task has taken to the plugin's `signal` export, one at a time.

use std::sync::Arc;

use futures::future::BoxFuture;

use super::metadata;
use crate::error::{Work, unless_failed};
use crate::prepare::upgrade;
use crate::records::Task;
use crate::state::{Context, Incarnation, inbox, trusts};
use crate::task;

/// Finishes in the background whatever is running under an incarnation's name, and then
/// handles the messages in its inbox.
pub(crate) fn work_off(context: &Context, incarnation: &Arc<Incarnation>) {
    let entry = (context.path_to(&incarnation.name), incarnation.clone());
    context.tree.signalled.lock().insert(incarnation.id.clone(), entry);
    context.tree.spawn(handle_all(context.clone(), incarnation.clone()));
}

fn handle_all(context: Context, incarnation: Arc<Incarnation>) -> BoxFuture<'static, Work> {
    Box::pin(async move {
        let name = context.tree.unless_halted(context.stack.names.lock(&incarnation.name)).await?;
        let mut slot = context.services.account.slot().await;
        task::finish_leftovers(&context, &incarnation.name, &mut slot).await?;
        while !incarnation.record().inbox.is_empty() && context.stack.holds(&incarnation) {
            let signal = Task::Signal(inbox::first(&context, &incarnation).await?);
            unless_failed(upgrade(&context, &incarnation).await)?;
            context.tree.write(|write| {
                incarnation.amend(|record, _| inbox::take_first(record, &mut write.batch));
                task::begin(&context, &incarnation, task::by_itself(&context, signal), write)
            })?;
            task::finish_leftovers(&context, &incarnation.name, &mut slot).await?;
        }
        drop((name, slot));
        let mut next = Some(context.clone());
        while let Some(context) = next {
            metadata::refresh(&context).await?;
            next = context.parent().await?;
        }
        Ok(trusts::tidy(&context).await?)
    })
}
