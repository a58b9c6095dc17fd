//! Stacks and outputs in the shapes that Heat's clients read.

use cresset_contract::Object;
use cresset_engine::{OutputView, StackRecord};
use cresset_template::{Environment, names_template};
use serde_json::{Value, json};

use crate::links::{Address, Link};
use crate::wire::time;

/// A stack as a list shows it.
pub(super) fn summary(stack: &StackRecord, base: &str) -> Value {
    json!({
        "id": stack.id,
        "links": [Link::new("self", Address::from(stack).url(base))],
        "stack_name": stack.name,
        "description": stack.description,
        "stack_status": stack.status.to_string(),
        "stack_status_reason": stack.reason,
        "creation_time": time(stack.created_at),
        "updated_time": stack.updated_at.map(time),
        "deletion_time": stack.deleted_at.map(time),
        "stack_owner": stack.owner_name,
        "parent": stack.parent().map(|parent| &parent.stack_id),
        "stack_user_project_id": stack.tenant.project_id,
        "tags": Some(&stack.settings.tags).filter(|tags| !tags.is_empty()),
    })
}

/// A stack in full. Without `outputs` the field is left out.
pub(super) fn detail(
    stack: &StackRecord,
    parameters: Object,
    outputs: Option<Vec<OutputView>>,
    base: &str,
) -> Value {
    let mut view = summary(stack, base);
    view["tags"] = json!(stack.settings.tags);
    view["template_description"] = json!(stack.description);
    view["parameters"] = parameters.into();
    view["disable_rollback"] = json!(!stack.settings.rollback);
    view["timeout_mins"] = json!(stack.settings.timeout_mins);
    view["capabilities"] = json!([]);
    view["notification_topics"] = json!([]);
    if let Some(outputs) = outputs {
        view["outputs"] = outputs.into_iter().map(output).collect();
    }
    view
}

/// An environment as Heat shows it, with each template file among these types registered under
/// its own name.
pub(super) fn environment<'a>(
    mut environment: Environment,
    types: impl Iterator<Item = &'a String>,
) -> Environment {
    let registry = &mut environment.resource_registry;
    registry.entry("resources").or_insert_with(|| json!({}));
    for name in types.filter(|name| names_template(name)) {
        registry.entry(name).or_insert_with(|| json!(name));
    }
    environment
}

/// An output without its value.
pub(super) fn output_name(output: &OutputView) -> Value {
    let description = output.description.as_deref().unwrap_or("No description given");
    json!({"output_key": output.name, "description": description})
}

pub(super) fn output(output: OutputView) -> Value {
    let mut view = output_name(&output);
    view["output_value"] = output.value;
    if let Some(error) = output.error {
        view["output_error"] = error.into();
    }
    view
}
