//! Mistral's workflows, and runs of them that happen exactly once.

use cresset_sdk::prelude::*;

/// The catalog type.
pub const SERVICE: &str = "workflow";

/// Mistral takes several workflows in one request, and answers with a list.
const CREATE: Wire = Wire::new(Method::Post, "/workflows").answer_at("/workflows/0");

/// Workflows, which templates know by their names.
pub const WORKFLOW: Kind = Kind::new("workflow", SERVICE, "/workflows")
    .list_key("workflows")
    .id_field("name")
    .sent_as(&[(Verb::Create, CREATE)])
    .deleted_at_once()
    .constraint(Constraint::new("mistral.workflow").by_id());

const EVEN_IF_RUNNING: Wire =
    Wire::new(Method::Delete, "/executions/{0}").query(&[("force", "true")]);

/// Runs of a workflow. Each has an id of its starter's choice.
pub const EXECUTION: Kind = Kind::new("execution", SERVICE, "/executions")
    .natural_key(&["id"])
    .status_field("/state")
    .fault_field("/state_info")
    .sent_as(&[(Verb::Delete, EVEN_IF_RUNNING)])
    .deleted_at_once();

/// The states of a run that is over.
pub const ENDED: &[&str] = &["SUCCESS", "ERROR", "CANCELLED"];

/// Starts a run, which enters the ledger.
pub fn start(workflow: &str, input: &Object, params: &Object, description: &str) -> Result<Handle> {
    let [input, params] = [input, params].map(|map| Value::from(map.clone()).to_string());
    let id = context::uuid();
    let fields = json!({
        "id": id,
        "workflow_name": workflow,
        "input": input,
        "params": params,
        "description": description,
    });
    Ok(EXECUTION.create(&id, |_| fields)?.0)
}

/// A field of a run, which Mistral gives as JSON in a text.
pub fn parsed(body: &Value, field: &str) -> Value {
    cresset_sdk::parse_json(body.text(field)).unwrap_or_default()
}
