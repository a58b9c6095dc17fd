//! What each kind of task does: which export it calls, and what it passes on to a
//! child stack.

use std::sync::atomic::Ordering::Relaxed;

use cresset_contract::{Export, Fault, Invocation, Object, Outcome, TypeManifest};
use cresset_sandbox::ResourceType;
use serde_json::{Value, json};

use super::child::{Child, reference_of};
use super::query::{observe, parse};
use super::run::Run;
use super::wait::Waiter;
use crate::budget::Slot;
use crate::error::{Failure, Stop, Work};
use crate::plan::{Reading, differences};
use crate::records::{Doubt, Drift, Driver, Goal, ResourceRecord, Running, Standing, Task};
use crate::software;
use crate::state::{ChildSpec, Context, Incarnation};
use crate::text::json_size;

/// What a task that succeeded leaves to be recorded.
pub(super) enum Done {
    Nothing,
    Outcome(Outcome),
    /// What a check has found changed, and why the resource is gone or out of service, if it is.
    Checked(Vec<Drift>, Option<String>),
    Saved(Value),
    Signalled(Option<String>),
}

pub(super) async fn perform(
    context: &Context,
    incarnation: &Incarnation,
    running: &Running,
    slot: &mut Slot,
) -> Work<Done> {
    let waiter = &mut Waiter::new(context, incarnation, running.cause.deadline, Some(slot));
    let child = Child { context, incarnation, running, operation: running.id.operation("host") };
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
    let driver = incarnation.record().driver.clone();
    let done = match (&driver, &running.task) {
        (_, Task::Forget) if incarnation.record().ledger.doubts.is_empty() => Done::Nothing,
        (Driver::Plugin(pin), _) => {
            let plugin = context.pinned(pin).await?;
            let done = Box::pin(with_plugin(&child, &plugin, waiter)).await;
            if matches!(done, Ok(_) | Err(Stop::Failed(_))) {
                context.host().meters.note_action(&plugin, done.is_err());
            }
            done?
        }
        (Driver::Template, Task::Create | Task::Adopt(_) | Task::Update(_)) => {
            let child = Box::pin(child.apply(&ChildSpec::Template, waiter)).await?;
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
    if matches!(running.task, Task::Delete | Task::Forget) {
        software::resource_gone(context, incarnation).await?;
    }
    Ok(done)
}

async fn with_plugin(
    child: &Child<'_>,
    plugin: &ResourceType,
    waiter: &mut Waiter<'_>,
) -> Work<Done> {
    let Child { context, incarnation, running, .. } = *child;
    if running.task == Task::Check {
        return check(context, &incarnation.record(), plugin).await;
    }
    if running.task == Task::Forget {
        let invocation = Invocation::Delete { properties: incarnation.record().properties.clone() };
        let run = Run::new(context, incarnation, plugin, &invocation, Some(running));
        return run.outwait(|_| true, waiter).await.map(|()| Done::Nothing);
    }
    let invocation = invocation_for(&incarnation.record(), &running.task, &plugin.manifest)?;
    let Some(invocation) = invocation else { return Ok(Done::Nothing) };
    context.host().registry.retain(plugin).await?;
    let run = Run::new(context, incarnation, plugin, &invocation, Some(running));
    // The plugin must find the cloud as a failed action will leave it, and in its ledger all that
    // such an action has made. Once it has a journal, the doubts may be its own, to settle.
    // Nor may it give up what a twin would then take, such as a volume that goes with its server.
    let frees = running.task.is_last() || matches!(running.task, Task::LetGo(_));
    let matters = |doubt: &Doubt| !doubt.settled || (frees && doubt.is_sweepable());
    let has_doubts = incarnation.record().ledger.doubts.iter().any(matters);
    if running.progress.segments == 0 && has_doubts {
        run.outwait(matters, waiter).await?;
    }
    if matches!(running.task, Task::Delete | Task::DeleteSnapshot) {
        return delete(&run, child, waiter).await.map(|()| Done::Nothing);
    }

    let value = match run.invoke(waiter).await? {
        Ok(value) => value,
        Err(fault) => return Err(failure_of(&run, child, fault).await),
    };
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
    let has_nothing_saved =
        matches!(run.invocation, Invocation::DeleteSnapshot { saved: Value::Null, .. });
    let is_exported = run.invocation.export().is_none_or(|export| run.plugin.manifest.has(export));
    if is_exported && !has_nothing_saved {
        if let Err(fault) = run.invoke(waiter).await? {
            if !run.is_cut_off.load(Relaxed) {
                run.note_refusal();
            }
            return Err(failure_of(run, child, fault).await);
        }
        // What the plugin has read is about to go, so a replay must not have to read it again.
        child.context.write_journal(child.incarnation);
    }
    child.pass_on(Goal::Delete, waiter).await?;
    run.sweep_doubts(waiter).await?;
    run.sweep_ledger(waiter).await?;
    run.outwait(|_| true, waiter).await?;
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
            let source = json!({"id": record.spec.external_id, "external": true, "data": {}});
            Invocation::ImportExisting { properties, source }
        }
        _ if record.spec.external_id.is_some() => return Ok(None),
        Task::Create => Invocation::Create { properties },
        Task::Adopt(export) => return adoption(properties, &export, schema).map(Some),
        Task::Update(update) => {
            Invocation::Update { old: update.from.unwrap_or(properties), new: update.new }
        }
        Task::Delete => Invocation::Delete { properties },
        Task::Suspend => Invocation::Suspend { properties },
        Task::Resume => Invocation::Resume { properties },
        Task::Snapshot(_) => Invocation::Snapshot { properties },
        Task::Restore { saved, .. } => Invocation::Restore { properties, saved },
        Task::DeleteSnapshot => {
            let Standing::Saved { saved, .. } = record.life.standing() else { return Ok(None) };
            return Ok(Some(Invocation::DeleteSnapshot { properties, saved: *saved.clone() }));
        }
        Task::LetGo(_) => Invocation::PrepareReplace { properties },
        Task::TakeBack(_) => Invocation::UndoReplace { properties },
        Task::Signal(message) => Invocation::Signal { properties, message },
        Task::Check | Task::Forget => return Ok(None),
    };
    Ok(invocation.export().is_none_or(|export| schema.has(export)).then_some(invocation))
}

pub(super) fn adoption(
    properties: Object,
    export: &Value,
    schema: &TypeManifest,
) -> Work<Invocation> {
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

async fn check(context: &Context, record: &ResourceRecord, plugin: &ResourceType) -> Work<Done> {
    let observed = match observe(context, record, plugin).await? {
        Reading::Unread => return Ok(Done::Checked(Vec::new(), None)),
        Reading::Gone => {
            let cause = "the resource no longer exists in the cloud".to_owned();
            return Ok(Done::Checked(Vec::new(), Some(cause)));
        }
        Reading::Seen(observed) => observed,
    };
    let mut live = record.properties.clone();
    live.extend(observed.properties.into_iter().filter(|_| record.spec.external_id.is_none()));
    let secrets = context.secrets(record);
    let differences =
        differences(&record.properties, &live.into(), &record.spec.sensitive, &secrets);
    let drift = differences.into_iter().map(|it| Drift {
        property: it.property,
        expected: it.old,
        actual: it.new,
    });
    Ok(Done::Checked(drift.collect(), observed.problem.or(observed.outage)))
}

/// How a plugin's error fails its task. If the plugin has only passed on its child's failure,
/// that is given instead, for the sake of its path.
async fn failure_of(run: &Run<'_>, child: &Child<'_>, fault: Fault) -> Stop {
    if fault.is(Fault::FAILED) && run.has_failed_child.load(Relaxed) {
        match child.failure().await {
            Ok(Some(failure)) => return Stop::Failed(failure),
            Ok(None) => {}
            Err(stop) => return stop,
        }
    }
    let message = run.scrub(&fault.message);
    match message.split_once(": ").filter(|_| fault.is(Fault::VERBATIM)) {
        Some((name, cause)) => {
            Stop::Failed(Failure { exception: Some(name.into()), ..Failure::new(cause) })
        }
        None => Stop::failed(message),
    }
}
