//! Mistral's workflows, in JSON only, with their runs and cron triggers. No trigger ever fires.
//!
//! A run does no task. It fails if one has the action `std.fail`, and else gives the workflow's output,
//! in which a whole `<% $.NAME %>` stands for that input.

use std::sync::Arc;

use serde_json::{Value, json};

use super::row::{Listing, Manner};
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::state::Db;
use crate::wire::schema::{Field, LONG_TEXT, POSITIVE, TEXT, UUID, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const MISTRAL: &Manner = &Manner { listing: Listing::Offset, ..Manner::of(Service::Workflow) };
const RUNS: &Manner =
    &Manner { status: "state", ready: "SUCCESS", pending: Some(["RUNNING", "", ""]), ..*MISTRAL };
const WORKFLOW: Field = required("workflow_name", WORD);

pub(super) const ROWS: &[Row] = &[
    Row {
        by_name: true,
        fields: &[required("name", WORD)],
        deleting: |db, _, it| match db
            .find::<Plain>("kind", "cron_triggers")
            .iter()
            .any(|one| one.fields["workflow_id"] == it.id)
        {
            true => Err(Refusal::bad_request(
                "Can't delete workflow that has cron triggers associated.",
            )),
            false => Ok(()),
        },
        ..Row::new(MISTRAL, ("workflow", "workflows"), "Workflow", "/workflows")
    },
    Row {
        fields: &[
            optional("id", UUID),
            WORKFLOW,
            optional("input", LONG_TEXT),
            optional("params", LONG_TEXT),
            optional("description", TEXT),
        ],
        creating: run,
        deleting: |_, call, it| match it.status == "RUNNING" && !call.flag("force") {
            true => Err(Refusal::forbidden("Only completed executions can be deleted.")),
            false => Ok(()),
        },
        showing: |_, it, view| {
            if view["state"] == RUNS.ready && it.fields.given("state_info").is_some() {
                view["state"] = "ERROR".into();
            }
        },
        ..Row::new(RUNS, ("execution", "executions"), "Execution", "/executions")
    },
    Row {
        by_name: true,
        fields: &[
            required("name", WORD),
            WORKFLOW,
            optional("workflow_input", LONG_TEXT),
            optional("pattern", TEXT),
            optional("first_execution_time", TEXT),
            optional("remaining_executions", POSITIVE),
        ],
        defaults: r#"{"next_execution_time": "2099-01-01 00:00:00"}"#,
        creating: |db, call, it| {
            require_free(db, call, it.row(), &it.fields.string("name"))?;
            bind(db, call, it, "workflow_input").map(drop)
        },
        ..Row::new(MISTRAL, ("cron_trigger", "cron_triggers"), "Cron trigger", "/cron_triggers")
    },
];

fn parsed(fields: &Value, name: &str) -> Value {
    serde_json::from_str(&fields.string(name)).unwrap_or_default()
}

fn require_free(db: &Db, call: &Call, row: &Row, name: &str) -> Result<(), Refusal> {
    let taken = Plain::visible(db, &call.caller, row, name)
        .ok()
        .filter(|it| it.project == call.caller.project);
    taken.map_or(Ok(()), |_| {
        Err(Refusal::conflict(format!("Duplicate entry for {}: {name}", row.noun)))
    })
}

/// Ties an object to the workflow that it names, checks its input, and gives the definition.
fn bind(db: &Db, call: &Call, object: &mut Plain, input: &str) -> Result<Value, Refusal> {
    let workflow = Plain::visible(
        db,
        &call.caller,
        Row::named("workflows"),
        &object.fields.string("workflow_name"),
    )?;
    let definition = parsed(&workflow.fields, "definition")[workflow.fields.string("name")].take();
    let (given, wanted) = (parsed(&object.fields, input), definition.items("input"));
    let names =
        Vec::from_iter(given.as_object().into_iter().flatten().map(|(name, _)| json!(name)));
    if names.len() != wanted.len() || !wanted.iter().all(|name| names.contains(name)) {
        return Err(Refusal::bad_request(format!(
            "Invalid input: the workflow takes {}",
            json!(wanted)
        )));
    }
    object
        .fields
        .merge(json!({"workflow_id": workflow.id, "workflow_name": workflow.fields["name"]}));
    Ok(definition)
}

fn run(db: &mut Db, call: &Call, execution: &mut Plain) -> Result<(), Refusal> {
    let (definition, input) =
        (bind(db, call, execution, "input")?, parsed(&execution.fields, "input"));
    let evaluate = |(name, value): (&String, &Value)| {
        let variable =
            value.as_str().and_then(|text| text.strip_prefix("<% $.")?.strip_suffix(" %>"));
        (name.clone(), variable.map_or(value, |variable| &input[variable]).clone())
    };
    let output =
        Value::from_iter(definition["output"].as_object().into_iter().flatten().map(evaluate));
    let mut tasks = definition["tasks"].as_object().into_iter().flatten();
    let failure = tasks
        .find(|(_, task)| task["action"] == "std.fail")
        .map(|(name, _)| format!("Failure caused by error in tasks: {name}"));
    execution.fields.merge(json!({"output": output.to_string(), "state_info": failure}));
    execution.id = execution.fields.text("id").map_or(execution.id.clone(), str::to_owned);
    Ok(())
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let row = Row::named("workflows");
    let mut workflow = match (call.method.as_str(), path) {
        ("POST", ["workflows"]) => Plain::new(db, row, &call.caller.project, ""),
        ("PUT", ["workflows", id]) => {
            Arc::unwrap_or_clone(Plain::visible(db, &call.caller, row, id)?)
        }
        ("POST", ["executions"])
            if let Ok(earlier) = Plain::visible(
                db,
                &call.caller,
                Row::named("executions"),
                &call.json()?.string("id"),
            ) =>
        {
            return Ok(Reply::json(201, &earlier.view(db)));
        }
        _ => return super::route(db, call, Service::Workflow, path),
    };
    let all = call.json()?;
    let found = all
        .as_object()
        .into_iter()
        .flatten()
        .find(|(name, it)| *name != "version" && it["tasks"].is_object());
    let (name, definition) =
        found.ok_or_else(|| Refusal::bad_request("The definition has no workflow with tasks."))?;
    if call.method == "POST" {
        require_free(db, call, row, name)?;
    }
    workflow.fields.merge(
        json!({"name": name, "definition": all.to_string(), "tags": definition.items("tags")}),
    );
    let view = db.put(workflow).view(db);
    Ok(if call.method == "POST" {
        Reply::wrapped(201, "workflows", vec![view])
    } else {
        Reply::json(200, &view)
    })
}
