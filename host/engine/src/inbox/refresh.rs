//! Evaluates a stack's metadata again after a signal has changed one of its resources.
//!
//! That is how a load balancer learns of a scaling group's new members: its metadata
//! lists their addresses, and its guest polls that.

use std::sync::Arc;

use cresset_contract::Message;
use cresset_template::{ResourceDef, Scope};
use serde_json::Value;

use crate::error::Work;
use crate::evaluate::{Sight, evaluate};
use crate::secrets::Secrets;
use crate::state::{Cell, Compiled, Context};

pub(super) async fn metadata(context: &Context) -> Work {
    // An operation evaluates it anyway, and after a failed one the resources may
    // not be those of the template.
    let stack = context.stack.record();
    if stack.status.is_in_progress() || stack.status.is_failed() || stack.is_emptied() {
        return Ok(());
    }
    let compiled = context.compiled().await?;
    for resource in compiled.blueprint.resources().iter().filter(|it| !it.depends_on.is_empty()) {
        let Some(cell) = context.stack.current(&resource.name) else { continue };
        if cell.record().template_metadata.is_empty() {
            continue;
        }
        let _name = context.tree.unless_halted(context.stack.names.lock(&cell.name)).await?;
        if context.stack.record().operation.id != stack.operation.id {
            break;
        }
        refresh(context, &compiled, resource, &cell).await?;
    }
    Ok(())
}

async fn refresh(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    cell: &Arc<Cell>,
) -> Work {
    let evaluation = |scope: &dyn Scope| compiled.blueprint.metadata(resource, scope);
    let (metadata, seen) = evaluate(context, Sight::Live, evaluation).await?;
    let metadata = match metadata {
        Ok(metadata) if metadata.values == cell.record().template_metadata => return Ok(()),
        Ok(metadata) => metadata.values,
        Err(errors) => {
            let cause = compiled.secrets.message(&seen.message(&errors.to_string()));
            tracing::warn!(resource = cell.name, cause, "metadata was left as it was");
            return Ok(());
        }
    };
    context.edit(cell, |record, _| {
        let mut secrets = Secrets::from(std::mem::take(&mut record.secrets));
        secrets.extend(&seen.used_in(metadata.values()));
        (record.secrets, record.template_metadata) = (secrets.into_texts(), metadata);
        record.revision += 1;
    });
    if cell.record().deployments_to.is_some() {
        let message = Message { source: super::DEPLOYMENTS.to_owned(), body: Value::Null };
        // A full inbox has such a message already.
        super::deliver(context, cell, &message).ok();
    }
    Ok(())
}
