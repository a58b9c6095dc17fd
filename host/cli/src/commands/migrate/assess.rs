//! `cresset migrate assess`.

use anyhow::Result;
use futures::{StreamExt as _, TryStreamExt as _, stream};
use serde_json::{Value, json};

use super::findings::Findings;
use super::host::State;
use super::{Move, STACKS_AT_ONCE, export, items, text};
use crate::client::Refusal;
use crate::context::Context;
use crate::{exit, output};

/// What Heat alone can tell. It is asked again at each step, since Heat may take changes meanwhile.
pub(super) async fn in_heat(job: &Move<'_>, stack: &Value, export: &Value) -> Result<Findings> {
    let mut found = Findings::of(export);
    let snapshots = job.heat.api.get(job.heat.route_of(stack).push("snapshots")).await?;
    if !items(&snapshots, "snapshots").is_empty() {
        let why =
            "Heat would delete its snapshots, with their images and backups: delete them first.";
        found.obstacles.push(why.to_owned());
    }
    Ok(found)
}

/// All that can be told of a stack of Heat's without changing anything.
pub(super) async fn examine(job: &Move<'_>, here: &State, stack: &Value) -> Result<Findings> {
    let export = match job.heat.export(stack).await {
        Err(error) if error.is::<Refusal>() => {
            return Ok(Findings { obstacles: vec![exit::describe(&error)], notes: Vec::new() });
        }
        export => export?,
    };
    let mut found = in_heat(job, stack, &export).await?;
    let name = text(stack, "stack_name");
    if here.stacks.iter().any(|it| it.stack_name == name && it.id != stack["id"]) {
        found.obstacles.push("Cresset has another stack of that name in the project.".to_owned());
    }
    match job.host.diagnose(&export::adoption(&export, stack)).await {
        Ok(diagnostics) => {
            for it in diagnostics {
                let list = if it.is_error() { &mut found.obstacles } else { &mut found.notes };
                list.push(it.to_string());
            }
        }
        Err(error) if error.is::<Refusal>() => found.obstacles.push(exit::describe(&error)),
        Err(error) => return Err(error),
    }
    Ok(found)
}

pub(super) async fn rows(job: &Move<'_>) -> Result<Vec<Value>> {
    let (here, stacks) = (job.host.state().await?, job.heat.stacks(job.project).await?);
    let row = async |stack: Value| {
        let Findings { obstacles, notes } = examine(job, &here, &stack).await?;
        Ok(json!({
            "project_id": job.project,
            "stack_name": stack["stack_name"],
            "id": stack["id"],
            "can_move": obstacles.is_empty(),
            "obstacles": obstacles,
            "notes": notes,
        }))
    };
    stream::iter(job.heat.held(&stacks).await?)
        .map(row)
        .buffered(STACKS_AT_ONCE)
        .try_collect()
        .await
}

pub(super) fn print(rows: &[Value], context: &Context) -> Result<()> {
    if !context.out.is_for_people() {
        let columns = [
            ("PROJECT", "project_id"),
            ("STACK", "stack_name"),
            ("ID", "id"),
            ("CAN MOVE", "can_move"),
        ];
        return context.out.list(&columns, rows);
    }
    let mut page = String::new();
    for project in rows.chunk_by(|left, right| left["project_id"] == right["project_id"]) {
        let held_back = project.iter().filter(|row| row["can_move"] == false).count();
        let verdict = match held_back {
            0 => "can move".to_owned(),
            count => format!("cannot move, because of {count} of its {} stacks", project.len()),
        };
        page += &format!("Project {} {verdict}.\n", output::safe(text(&project[0], "project_id")));
        for row in project {
            let verdict = if row["can_move"] == true { "can move" } else { "cannot move" };
            page += &format!("  {}: {verdict}\n", output::safe(text(row, "stack_name")));
            for (label, key) in [("", "obstacles"), ("Note: ", "notes")] {
                for line in items(row, key).iter().filter_map(Value::as_str) {
                    page += &format!("    {label}{}\n", output::safe(line));
                }
            }
        }
    }
    output::print(if rows.is_empty() { "Heat has no stacks to move.\n" } else { &page })
}
