//! Evaluates a stack's metadata again after a signal has changed a resource in or below it.
//!
//! That is how a load balancer learns of a scaling group's new members: its metadata
//! lists their addresses, and its guest polls that. The stack's record says when this is owed.

use std::sync::Arc;

use cresset_template::{ResourceDef, Scope};

use crate::error::{Stop, Work};
use crate::evaluate::{Values, evaluate};
use crate::secrets::Secrets;
use crate::state::{Compiled, Context, Incarnation, inbox};

/// The same as [`refresh`], for a caller that does not wait.
pub(crate) fn refresh_in_background(context: &Context) {
    if context.stack.record().signals_unseen > 0 {
        let owned = context.clone();
        context.tree.spawn(async move { refresh(&owned).await });
    }
}

/// Does what is owed, unless the resources may not be those of the template just now. Then it
/// stays owed until an operation has ended.
pub(super) async fn refresh(context: &Context) -> Work {
    let stack = context.stack.record();
    let is_unsettled = stack.status.is_in_progress()
        || (stack.status.is_failed() && stack.operation.goal.reshapes());
    if stack.signals_unseen == 0 || is_unsettled || stack.is_emptied() {
        return Ok(());
    }
    let compiled = context.compiled().await?;
    for resource in compiled.with_computed_metadata() {
        let Some(incarnation) = context.stack.current(&resource.name) else { continue };
        if incarnation.record().spec.metadata.is_empty() {
            continue;
        }
        let _name = context.tree.unless_halted(context.stack.names.lock(&incarnation.name)).await?;
        if context.stack.record().operation.id != stack.operation.id {
            return Ok(());
        }
        refresh_one(context, &compiled, resource, &incarnation).await?;
    }
    context.edit_stack(|now, _| {
        // After another signal, it is owed again.
        if now.signals_unseen == stack.signals_unseen {
            now.signals_unseen = 0;
        }
        Ok::<_, Stop>(())
    })
}

async fn refresh_one(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    incarnation: &Arc<Incarnation>,
) -> Work {
    let evaluation = |scope: &dyn Scope| compiled.blueprint.metadata(resource, scope);
    let (metadata, seen) = evaluate(context, Values::Given, evaluation).await?;
    let metadata = match metadata {
        Ok(metadata) if metadata.values == incarnation.record().spec.metadata => return Ok(()),
        Ok(metadata) => metadata.values,
        Err(errors) => {
            let cause = compiled.secrets.message(&seen.message(&errors.to_string()));
            tracing::warn!(resource = incarnation.name, cause, "metadata was left as it was");
            return Ok(());
        }
    };
    context.tree.write(|write| {
        incarnation.amend(|record, _| {
            let mut secrets = Secrets::from_iter(&record.spec.secrets);
            secrets.extend(&seen);
            let used = secrets.used_in(record.properties.values().chain(metadata.values()));
            record.spec.renew_metadata(metadata, &used.into_texts());
            record.revision += 1;
        });
        context.save(incarnation, &mut write.batch);
        inbox::post_notice(context, incarnation, &mut write.batch);
    });
    Ok(())
}
