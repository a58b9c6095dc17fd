//! Records how a task ended, and all that is owed because of it, in one write.

use std::sync::Arc;

use serde_json::Value;

use super::perform::Done;
use super::resizing::resizing_notice;
use super::twins::watch_for_twins;
use crate::error::{Error, Failure, Stop, Work};
use crate::ids::SnapshotId;
use crate::records::{
    Claims, Driver, Kept, Ledger, Life, Parting, ResourceRecord, Running, Spec, Task, Transition,
    keys,
};
use crate::state::{Context, Incarnation, Write, inbox};
use crate::text::now;

/// How often a plugin is told of new metadata before that is left to the next update.
const NOTICE_TRIES: u32 = 3;

pub(super) async fn conclude(
    context: &Context,
    incarnation: &Arc<Incarnation>,
    running: &Running,
    result: Result<Done, Failure>,
) -> Work {
    let scrubbed = |failure: Failure| Failure {
        message: context.secrets(&incarnation.record()).message(&failure.message),
        ..failure
    };
    let result = result.map_err(scrubbed);
    let (transition, failure) = match &result {
        Ok(Done::Checked(_, Some(cause))) => {
            let failure = scrubbed(Failure::new(cause));
            (Transition::FindUnfit(failure.clone()), Some(failure))
        }
        Ok(Done::Signalled(news)) => (Transition::Succeed(news.clone()), None),
        Ok(_) => (Transition::Succeed(None), None),
        Err(failure) => (Transition::Fail(failure.clone()), Some(failure.clone())),
    };
    let is_gone = failure.is_none() && running.task.is_last();
    let (above, changed_child) = surroundings(context, incarnation, running).await?;
    let notice = changed_child.as_ref().and_then(|child| {
        let holder = (&*incarnation.record(), &running.task);
        resizing_notice((context, child), holder, Some(failure.as_ref()))
    });

    context.tree.write(|write| {
        write.notices.extend(notice);
        let stack = context.stack.record();
        let part = incarnation.amend(|record, unwritten| {
            unwritten.clear();
            let segments = record.life.running().map_or(0, |it| it.progress.segments);
            (0..segments)
                .for_each(|segment| write.batch.delete(keys::journal(&record.id, segment)));
            let part = saved_part(context, record, &result);
            record_result(record, &running.task, result.ok());
            if changed_child.is_some() {
                // What a signal does to a child is a commit, and no update starts from before it.
                record.history.baseline = None;
            }
            write.advance(&stack, record, transition).map(|()| part)
        })?;
        if let Some((root, part)) = above.last().zip(part) {
            root.save(&root.stack.add(part), &mut write.batch);
        }
        let is_notice =
            matches!(running.task, Task::Signal(_)) && !is_outside_signal(&running.task);
        if is_notice && (1..NOTICE_TRIES).contains(&incarnation.record().history.failed_notices) {
            inbox::post_notice(context, incarnation, &mut write.batch);
        }
        if is_outside_signal(&running.task) {
            above.iter().try_for_each(|it| note_signal(it, write))?;
        }
        if is_gone {
            erase(context, incarnation, write)
        } else {
            context.save(incarnation, &mut write.batch)
        }
        Ok::<_, Error>(())
    })?;

    context.tree.show(|| context.path_to(&incarnation.name), None);
    if !is_gone {
        watch_for_twins(context, incarnation);
    }
    if !is_gone && !matches!(running.task, Task::Signal(_)) {
        inbox::wake(context, incarnation);
    }
    failure.map_or(Ok(()), |failure| Err(Stop::Failed(failure)))
}

/// Whether it is a signal that may change what other resources' metadata is built from.
fn is_outside_signal(task: &Task) -> bool {
    matches!(task, Task::Signal(message) if message.source != inbox::DEPLOYMENTS)
}

/// For a task whose end concerns other stacks: its own and those above it, up to the root.
/// Also the resource's child, if the task is a signal that has changed it.
async fn surroundings(
    context: &Context,
    incarnation: &Incarnation,
    running: &Running,
) -> Work<(Vec<Context>, Option<Context>)> {
    let is_signal = is_outside_signal(&running.task);
    if !is_signal && !matches!(running.task, Task::Snapshot(_)) {
        return Ok((Vec::new(), None));
    }
    let (mut above, mut next) = (Vec::new(), Some(context.clone()));
    while let Some(context) = next {
        next = context.parent().await?;
        above.push(context);
    }
    let is_changed = |it: &Context| it.stack.record().operation.task.as_ref() == Some(&running.id);
    let child = context.child(&incarnation.record()).await?;
    Ok((above, child.filter(|child| is_signal && is_changed(child))))
}

fn note_signal(context: &Context, write: &mut Write<'_>) -> Result<(), Error> {
    context.edit_stack_in(write, |stack, _| {
        stack.signals_unseen += 1;
        Ok(())
    })
}

/// Records what a task has done, or with none what it may have done before it failed.
fn record_result(record: &mut ResourceRecord, task: &Task, done: Option<Done>) {
    let has_succeeded = done.is_some();
    let is_unwell = matches!(done, None | Some(Done::Checked(_, Some(_))));
    if has_succeeded {
        record.ledger.doubts.retain(|it| it.is_sweepable() || it.may_leak || it.is_open(now()));
    }
    record.ledger.drop_settled(now());
    match done {
        Some(Done::Outcome(outcome)) => {
            (record.kept.reference, record.kept.attributes) =
                (outcome.reference, outcome.attributes);
        }
        Some(Done::Checked(drift, _)) => record.history.drift = drift,
        _ => {}
    }
    match (task, has_succeeded) {
        (Task::Update(update), true) => {
            record.properties.clone_from(&update.new);
            record.requires.clone_from(&update.requires);
            record.history.fingerprint.clone_from(&update.fingerprint);
            (record.history.attempted, record.history.drift) = (None, Vec::new());
            record.claims = Claims::default();
            record.note_in_line();
        }
        (Task::Update(update), false) => {
            // It may be using both old and new dependencies.
            record.requires.retain(|id| !update.requires.contains(id));
            record.requires.extend(update.requires.iter().cloned());
            record.history.attempted = Some(Box::new(update.new.clone()));
            // It may have taken anew some of what it had given up.
            let (sought, yielded) = (&record.claims.sought, &mut record.claims.yielded);
            let retaken =
                yielded.iter_mut().filter(|(it, _)| sought.iter().any(|new| new.key == it.key));
            retaken.for_each(|(_, parting)| *parting = Parting::Begun);
        }
        (Task::Signal(message), _) if message.source == inbox::DEPLOYMENTS => {
            let failed = &mut record.history.failed_notices;
            *failed = if has_succeeded { 0 } else { failed.saturating_add(1) };
        }
        (Task::LetGo(claims), true) => record.claims.part_with(claims, Parting::LetGo),
        (Task::TakeBack(claims), true) => record.claims.take_back(claims),
        (Task::TakeBack(claims), false) => record.claims.part_with(claims, Parting::Begun),
        (task, true) if task.is_first() => record.claims = Claims::default(),
        _ => {}
    }
    // After a failure it may hold other things, or be unable to let go of them.
    if task.is_first() || is_unwell || matches!(task, Task::Restore { .. } | Task::TakeBack(_)) {
        record.claims.held = None;
    }
}

/// The name under which a snapshot keeps what it saved of a resource. No resource's name holds a slash.
pub(crate) fn part_name(snapshot: &SnapshotId, path: &[String]) -> String {
    format!("{snapshot}/{}", path.join("/"))
}

/// Moves what a snapshot task made out of the resource, into a record of its own.
/// That happens after a failure too, so that deleting the snapshot cleans up.
fn saved_part(
    context: &Context,
    record: &mut ResourceRecord,
    result: &Result<Done, Failure>,
) -> Option<ResourceRecord> {
    let running = record.life.running()?;
    let (Task::Snapshot(snapshot), Driver::Plugin(_)) = (&running.task, &record.driver) else {
        return None;
    };
    let (snapshot, mut objects) = (snapshot.clone(), running.progress.made.clone());
    objects.retain(|object| record.ledger.objects.contains(object));
    let saved = match result {
        Ok(Done::Saved(saved)) => saved.clone(),
        _ if objects.is_empty() => return None,
        _ => Value::Null,
    };
    objects.iter().for_each(|object| record.release(object));
    let name = part_name(&snapshot, &context.path_to(&record.name));
    let Spec { type_name, plugin_texts, sensitive, secrets, concealed, .. } = record.spec.clone();
    Some(ResourceRecord {
        life: Life::saved(snapshot, saved),
        properties: record.properties.clone(),
        spec: Spec { type_name, plugin_texts, sensitive, secrets, concealed, ..Spec::default() },
        kept: Kept { physical_id: record.kept.physical_id.clone(), ..Kept::default() },
        ledger: Ledger { objects, ..Ledger::default() },
        ..ResourceRecord::new(&name, "", record.driver.clone())
    })
}

/// Drops an incarnation's record, and all that is stored for it elsewhere.
fn erase(context: &Context, incarnation: &Incarnation, write: &mut Write<'_>) {
    let record = incarnation.record();
    if let Some(access_key) = &record.kept.guest {
        write.batch.delete(keys::guest(access_key));
    }
    if record.kept.birthplace.is_some() {
        write.batch.delete(keys::forwarding(&record.id));
    }
    if record.kept.entries.bytes > 0 {
        write.batch.delete_prefix(keys::entries(&record.id));
    }
    for position in record.inbox.clone() {
        write.batch.delete(keys::inbox(&record.id, position));
    }
    context.remove(incarnation, write);
}
