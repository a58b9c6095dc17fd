//! The output that Heat gives the nested stack of a group. Kubernetes' cluster-autoscaler reads it.

use cresset_engine::{Caller, OutputView, Resolve, StackRecord};

use crate::app::App;
use crate::error::Reply;

const REFS_MAP: &str = "refs_map";

/// Adds the attribute of that name of a stack's holder, if that has one.
pub(super) async fn add(
    app: &App,
    (caller, stack): (&Caller, &StackRecord),
    resolve: Resolve<'_>,
    outputs: &mut Vec<OutputView>,
) -> Reply<()> {
    let is_wanted = !matches!(resolve, Resolve::Only(name) if name != REFS_MAP);
    let is_open = is_wanted && stack.deleted_at.is_none() && outputs.is_empty();
    let Some(parent) = stack.parent().filter(|_| is_open) else { return Ok(()) };
    let engine = app.engine();
    let above = engine.find_stack(caller, &parent.stack_id).await?;
    let Ok(holder) = engine.resource(&above, &parent.resource_name).await else { return Ok(()) };
    let plugin = app.registry().catalog(&stack.tenant.project_id).get(&holder.type_name);
    if holder.physical_id.as_deref() != Some(&stack.id)
        || plugin.is_none_or(|it| !it.manifest.attributes.contains_key(REFS_MAP))
    {
        return Ok(());
    }
    let mut output = OutputView::named(REFS_MAP.to_owned(), None);
    if !matches!(resolve, Resolve::Nothing) {
        let mut attributes = engine.attributes(caller, &above, &[holder], &[]).await?;
        output.value =
            attributes.pop().and_then(|mut all| all.remove(REFS_MAP)).unwrap_or_default();
    }
    outputs.push(output);
    Ok(())
}
