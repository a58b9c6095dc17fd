//! Stacks and outputs in the shapes that Heat's clients read.

use cresset_contract::Object;
use cresset_engine::{OutputView, StackRecord};
use cresset_template::{Environment, names_template};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::links::{Address, Link};
use crate::wire::time;

/// A stack as a list shows it.
#[derive(Serialize, JsonSchema)]
pub(super) struct StackSummary {
    pub id: String,
    pub links: [Link; 1],
    pub stack_name: String,
    pub description: String,
    /// Such as `CREATE_COMPLETE`. A preview has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_status_reason: Option<String>,
    pub creation_time: String,
    pub updated_time: Option<String>,
    pub deletion_time: Option<String>,
    pub stack_owner: String,
    /// The id of the stack that holds it.
    pub parent: Option<String>,
    pub stack_user_project_id: String,
    pub tags: Option<Vec<String>>,
    /// Its project's id, for an admin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

/// A stack in full.
#[derive(Serialize, JsonSchema)]
pub(super) struct StackDetail {
    #[serde(flatten)]
    pub summary: StackSummary,
    pub template_description: String,
    /// Each as a text. Hidden ones are masked.
    pub parameters: Object,
    pub disable_rollback: bool,
    pub timeout_mins: Option<u32>,
    pub capabilities: Vec<String>,
    pub notification_topics: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Vec<Output>>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Output {
    output_key: String,
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_value: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_error: Option<String>,
}

pub(super) fn summary(stack: &StackRecord, base: &str) -> StackSummary {
    StackSummary {
        id: stack.id.to_string(),
        links: [Link::new("self", Address::from(stack).url(base))],
        stack_name: stack.name.clone(),
        description: stack.description.clone(),
        stack_status: Some(stack.status.to_string()),
        stack_status_reason: Some(stack.reason.clone()),
        creation_time: time(stack.created_at),
        updated_time: stack.updated_at.map(time),
        deletion_time: stack.deleted_at.map(time),
        stack_owner: stack.owner_name.clone(),
        parent: stack.parent().map(|parent| parent.stack_id.to_string()),
        stack_user_project_id: stack.tenant.project_id.clone(),
        tags: Some(stack.settings.tags.clone()).filter(|tags| !tags.is_empty()),
        project: None,
    }
}

/// Without `outputs` the field is left out.
pub(super) fn detail(
    stack: &StackRecord,
    parameters: Object,
    outputs: Option<Vec<OutputView>>,
    base: &str,
) -> StackDetail {
    StackDetail {
        summary: StackSummary { tags: Some(stack.settings.tags.clone()), ..summary(stack, base) },
        template_description: stack.description.clone(),
        parameters,
        disable_rollback: !stack.settings.rollback,
        timeout_mins: stack.settings.timeout_mins,
        capabilities: Vec::new(),
        notification_topics: Vec::new(),
        outputs: outputs.map(|all| all.into_iter().map(output).collect()),
    }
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
pub(super) fn output_name(output: OutputView) -> Output {
    Output { output_value: None, output_error: None, ..self::output(output) }
}

pub(super) fn output(OutputView { name, description, value, error, .. }: OutputView) -> Output {
    let description = description.unwrap_or_else(|| "No description given".to_owned());
    Output { output_key: name, description, output_value: Some(value), output_error: error }
}
