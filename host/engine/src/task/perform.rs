//! What each kind of task does: which export it calls, and what it passes on to a
//! child stack.

use cresset_contract::{Export, Invocation, Object, Outcome, TypeManifest};
use cresset_sandbox::ResourceType;
use cresset_template::{DeletionPolicy, Lookup};
use serde::Deserialize;
use serde_json::{Value, json};

use super::child::{Child, ChildSpec};
use super::run::{Run, parse, query};
use super::wait::Waiter;
use crate::Drift;
use crate::error::{Stop, Work};
use crate::evaluate::output;
use crate::records::{Driver, Goal, ResourceRecord, Running, Standing, Task};
use crate::share::Slot;
use crate::software::Software;
use crate::state::{Cell, Context};
use crate::text::json_size;

/// The output with which a nested template chooses its own reference.
const REFERENCE_OUTPUT: &str = "OS::stack_id";

/// What a task that succeeded leaves to be recorded.
pub(super) enum Done {
    Nothing,
    Outcome(Outcome),
    Checked(Vec<Drift>),
    /// A check has found the resource gone or unhealthy, for this reason.
    Unfit(String),
    Saved(Value),
    Signalled(Option<String>),
}

pub(super) async fn perform(
    context: &Context,
    cell: &Cell,
    running: &Running,
    slot: &mut Slot,
) -> Work<Done> {
    let waiter = &mut Waiter::new(context, cell, running.deadline, Some(slot));
    let child = Child { context, cell, running, operation: format!("{}/host", running.id) };
    let passed_on = match &running.task {
        Task::Forget => Some(Goal::Abandon),
        Task::Check => Some(Goal::Check),
        Task::Suspend => Some(Goal::Suspend),
        Task::Resume => Some(Goal::Resume),
        Task::Snapshot(id) => Some(Goal::Snapshot { snapshot: id.clone() }),
        _ => None,
    };
    if let Some(goal) = passed_on {
        child.pass_on(goal, waiter).await?;
    }
    let driver = cell.record().driver.clone();
    let done = match (&driver, &running.task) {
        (_, Task::Forget) => Done::Nothing,
        (Driver::Plugin(pin), _) => {
            let plugin = context.pinned(pin).await?;
            Box::pin(with_plugin(&child, &plugin, waiter)).await?
        }
        (Driver::Template, Task::Create | Task::Adopt(_) | Task::Update { .. }) => {
            let child = Box::pin(child.apply(ChildSpec::Template, waiter)).await?;
            Done::Outcome(Outcome {
                reference: Some(reference_of(&child).await?),
                ..Outcome::default()
            })
        }
        (Driver::Template, Task::Delete) => {
            child.pass_on(Goal::Delete, waiter).await.map(|()| Done::Nothing)?
        }
        (Driver::Template, _) => Done::Nothing,
    };
    let is_retained = cell.record().deletion_policy == DeletionPolicy::Retain;
    if matches!(running.task, Task::Delete | Task::Forget) && !is_retained {
        for id in &cell.record().software {
            Software::of_resource(context, cell).discard(id).await?;
        }
    }
    Ok(done)
}

async fn reference_of(child: &Context) -> Work<String> {
    Ok(match output(child, &*child.compiled().await?, REFERENCE_OUTPUT).await? {
        Some(Lookup::Known { value: Value::String(reference), .. }) => reference,
        Some(Lookup::Failed(cause)) => return Err(Stop::failed(cause)),
        _ => child.stack.record().arn(),
    })
}

async fn with_plugin(
    child: &Child<'_>,
    plugin: &ResourceType,
    waiter: &mut Waiter<'_>,
) -> Work<Done> {
    let Child { context, cell, running, .. } = *child;
    if running.task == Task::Check {
        return check(context, &cell.record(), plugin).await;
    }
    let invocation = invocation_for(&cell.record(), &running.task, &plugin.manifest)?;
    let Some(invocation) = invocation else { return Ok(Done::Nothing) };
    context.host().registry.retain(plugin);
    let run = Run::new(context, cell, plugin, &invocation, Some(running));
    if matches!(running.task, Task::Delete | Task::DeleteSnapshot) {
        return delete(&run, child, waiter).await.map(|()| Done::Nothing);
    }

    let value = match run.invoke(waiter).await? {
        Ok(value) => value,
        Err(fault) => return Err(Stop::failed(run.scrub(&fault.message))),
    };
    // The resource works, twin or no twin, and its delete sweeps again.
    match run.sweep_doubts(waiter).await {
        Err(Stop::Failed(failure)) => tracing::warn!(
            resource = cell.name,
            cause = run.scrub(&failure.message),
            "a sweep for late twins failed"
        ),
        swept => swept?,
    }
    run.check_limit(json_size(&value), plugin.limits.data_bytes, "bytes of result")?;
    Ok(match invocation {
        Invocation::Create { .. }
        | Invocation::Update { .. }
        | Invocation::ImportExisting { .. }
        | Invocation::Restore { .. } => Done::Outcome(parse(value, "action")?),
        Invocation::Snapshot { .. } => Done::Saved(value),
        Invocation::Signal { .. } => {
            Done::Signalled(value.as_str().map(|text| format!("Signal: {}", run.scrub(text))))
        }
        _ => Done::Nothing,
    })
}

async fn delete(run: &Run<'_>, child: &Child<'_>, waiter: &mut Waiter<'_>) -> Work {
    // First, so that the plugin sees in its ledger what a failed create made. Once
    // it has a journal, the doubts may be its own, and are for it to settle.
    if child.running.segments == 0 {
        run.sweep_doubts(waiter).await?;
    }
    let has_nothing_saved =
        matches!(run.invocation, Invocation::DeleteSnapshot { saved: Value::Null, .. });
    let is_exported = run.invocation.export().is_none_or(|export| run.plugin.manifest.has(export));
    if is_exported && !has_nothing_saved {
        run.invoke(waiter).await?.map_err(|fault| Stop::failed(run.scrub(&fault.message)))?;
        // What the plugin has read is about to go, so a replay must not have to read it again.
        child.context.write_journal(child.cell);
    }
    child.pass_on(Goal::Delete, waiter).await?;
    run.sweep_doubts(waiter).await?;
    run.sweep_ledger(waiter).await?;
    run.check_no_leak()
}

/// The call that does a task, or none if the type has nothing to do for it.
fn invocation_for(
    record: &ResourceRecord,
    task: &Task,
    schema: &TypeManifest,
) -> Work<Option<Invocation>> {
    let properties = record.properties.clone();
    let invocation = match task.clone() {
        Task::Borrow => {
            let source = json!({"id": record.external_id, "external": true, "data": {}});
            Invocation::ImportExisting { properties, source }
        }
        _ if record.external_id.is_some() => return Ok(None),
        Task::Create => Invocation::Create { properties },
        Task::Adopt(export) => return adoption(properties, &export, schema).map(Some),
        Task::Update { observed, new } => {
            Invocation::Update { old: observed.unwrap_or(properties), new }
        }
        Task::Delete => Invocation::Delete { properties },
        Task::Suspend => Invocation::Suspend { properties },
        Task::Resume => Invocation::Resume { properties },
        Task::Snapshot(_) => Invocation::Snapshot { properties },
        Task::Restore { saved, .. } => Invocation::Restore { properties, saved },
        Task::DeleteSnapshot => {
            let Standing::Saved { saved, .. } = &record.standing else { return Ok(None) };
            return Ok(Some(Invocation::DeleteSnapshot { properties, saved: *saved.clone() }));
        }
        Task::PrepareReplace => Invocation::PrepareReplace { properties },
        Task::UndoReplace => Invocation::UndoReplace { properties },
        Task::Signal(message) => Invocation::Signal { properties, message },
        Task::Check | Task::Forget => return Ok(None),
    };
    Ok(invocation.export().is_none_or(|export| schema.has(export)).then_some(invocation))
}

fn adoption(properties: Object, export: &Value, schema: &TypeManifest) -> Work<Invocation> {
    if schema.has(Export::ImportExisting) {
        let source = json!({
            "id": export.get("resource_id").or(export.get("id")),
            "external": false,
            "data": export.get("resource_data").unwrap_or(&json!({})),
            "template": export.get("template"),
            "metadata": export.get("metadata"),
        });
        return Ok(Invocation::ImportExisting { properties, source });
    }
    // A type that reaches no cloud can make nothing twice.
    if schema.capabilities.cloud.is_empty() {
        return Ok(Invocation::Create { properties });
    }
    Err(Stop::failed(format!("the type {} cannot be adopted", schema.name)))
}

/// What `observe` gives for a resource that exists.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Observed {
    pub properties: Object,
    pub problem: Option<String>,
}

/// A resource's live state, or none if it is gone.
pub(crate) async fn observe(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
) -> Work<Option<Observed>> {
    if !plugin.manifest.has(Export::Observe) {
        return Ok(Some(Observed::default()));
    }
    let invocation = Invocation::Observe { properties: record.properties.clone() };
    parse(query(context, record, plugin, invocation).await?.result?, "observe")
}

async fn check(context: &Context, record: &ResourceRecord, plugin: &ResourceType) -> Work<Done> {
    let Some(observed) = observe(context, record, plugin).await? else {
        return Ok(Done::Unfit("the resource no longer exists in the cloud".to_owned()));
    };
    if let Some(problem) = observed.problem {
        return Ok(Done::Unfit(problem));
    }
    let mut live = record.properties.clone();
    live.extend(observed.properties);
    let secrets = context.secrets(record);
    let differences = crate::plan::differences(record, &live.into(), &record.sensitive, &secrets);
    let drift = differences.into_iter().map(|it| Drift {
        property: it.property,
        expected: it.old,
        actual: it.new,
    });
    Ok(Done::Checked(drift.filter(|_| record.external_id.is_none()).collect()))
}
