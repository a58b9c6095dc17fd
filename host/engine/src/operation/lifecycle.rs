//! How an operation begins and ends. Every change of a stack's status is here.

use std::sync::Arc;

use cresset_store::Scan;
use jiff::Timestamp;
use serde_json::Value;

use super::walk::{Walk, successor};
use crate::error::{Error, Failure, Result, Stop, Work};
use crate::ids::{DefinitionId, OperationId};
use crate::records::{
    Definition, Goal, Grant, Notice, Operation, Provenance, ResourceRecord, StackRecord, Unsettled,
    keys,
};
use crate::requests::Settings;
use crate::state::{Compiled, Context, Incarnation, Stack, Write, trusts};
use crate::status::{Action, Status};
use crate::{snapshot, task};

/// An operation to begin, and what changes with it.
pub(crate) struct Launch {
    pub operation: Operation,
    /// The definition to head for, if it is not the current one.
    pub definition: Option<(DefinitionId, Definition)>,
    /// That definition's blueprint, if it is at hand.
    pub compiled: Option<Arc<Compiled>>,
    pub description: Option<String>,
    pub settings: Option<Settings>,
    /// The caller's rights. None if the operation is the stack's own work.
    pub grant: Option<Grant>,
    pub adoption: Option<Value>,
    /// The moves and imports that a root stack is to remember until its next commit.
    pub unsettled: Option<Unsettled>,
}

impl Launch {
    /// An operation that keeps the definition.
    pub fn new(operation: Operation) -> Self {
        Self {
            operation,
            definition: None,
            compiled: None,
            description: None,
            settings: None,
            grant: None,
            adoption: None,
            unsettled: None,
        }
    }

    /// An operation that heads for a definition.
    pub fn to(operation: Operation, compiled: Arc<Compiled>) -> Self {
        Self {
            definition: Some((DefinitionId::generate(), compiled.definition.clone())),
            description: Some(compiled.blueprint.template().description()),
            compiled: Some(compiled),
            ..Self::new(operation)
        }
    }

    pub(super) fn apply(self, stack: &Stack, record: &mut StackRecord, write: &mut Write<'_>) {
        close_revision(record, write);
        record.unsettled = self.unsettled.unwrap_or_else(|| std::mem::take(&mut record.unsettled));
        if let Some((id, definition)) = self.definition {
            write.batch.put(keys::definitions(&record.id) + &id, &definition);
            record.versions = definition.versions;
            *stack.compiled.lock() = self.compiled.map(|compiled| (id.clone(), compiled));
            point_to(record, id, record.last_good.clone(), write);
        }
        if let Some(export) = self.adoption {
            write.batch.put(keys::adoption(&record.id), &export);
        }
        record.description =
            self.description.unwrap_or_else(|| std::mem::take(&mut record.description));
        record.settings = self.settings.unwrap_or_else(|| std::mem::take(&mut record.settings));
        let is_made = |it: &Arc<Incarnation>| it.record().has_something_to_show();
        let has_no_way_back =
            record.last_good.is_none() && stack.incarnations().iter().any(is_made);
        begin(record, Operation { has_no_way_back, ..self.operation }, write);
        trusts::begin(record, self.grant.as_ref(), write);
    }
}

/// Moves a root stack's latest operation to its history, as the next is about to begin.
fn close_revision(record: &mut StackRecord, write: &mut Write<'_>) {
    if record.parent().is_some() || record.status == Status::INIT {
        return;
    }
    let mut revision = record.revision();
    if revision.status.is_in_progress() {
        revision.status = revision.status.action.failed();
        "another operation took over the stack".clone_into(&mut revision.reason);
        let (status, reason) = (revision.status, revision.reason.clone());
        write.notices.push(Notice { status, reason, ..Notice::of(record) });
    }
    write.batch.put(keys::revision(&record.id, revision.number), &revision);
    record.earlier_revisions += 1;
}

fn begin(record: &mut StackRecord, operation: Operation, write: &mut Write<'_>) {
    if record.status != Status::INIT {
        record.updated_at = Some(Timestamp::now());
    }
    let action = operation.goal.action();
    record.operation = operation;
    record.operation.first_event =
        set_status(record, action.in_progress(), format!("Stack {action} started"), write);
}

fn set_status(
    record: &mut StackRecord,
    status: Status,
    reason: String,
    write: &mut Write<'_>,
) -> u64 {
    (record.status, record.reason) = (status, reason);
    let only_reads = matches!(status.action, Action::Check | Action::Snapshot);
    record.changes += u64::from(record.parent().is_none() && !only_reads);
    write.notices.push(Notice::of(record));
    write.stack_event(record)
}

/// Points a stack at definitions, and drops those that it no longer needs.
fn point_to(
    record: &mut StackRecord,
    definition: DefinitionId,
    last_good: Option<DefinitionId>,
    write: &mut Write<'_>,
) {
    let old_definition = std::mem::replace(&mut record.definition, definition);
    let old_good = std::mem::replace(&mut record.last_good, last_good);
    for old in old_good.into_iter().chain([old_definition]).filter(|id| !id.is_empty()) {
        if old != record.definition && Some(&old) != record.last_good.as_ref() {
            write.batch.delete(keys::definitions(&record.id) + &old);
        }
    }
}

/// Stores a stack that is new, and begins its first operation.
pub(super) fn store_new(stack: &Stack, launch: Launch, write: &mut Write<'_>) -> StackRecord {
    let mut record = StackRecord::clone(&stack.record());
    launch.apply(stack, &mut record, write);
    write.batch.put(keys::stack(&record.id), &record);
    write.batch.put(keys::name(&record.name, &record.tenant), &record.id);
    write.batch.put(keys::tenant_stacks(&record.tenant) + &record.place_in_lists(), &());
    stack.set_record(record.clone());
    record
}

/// Stops the operation that is under way, if one is, and those of the stacks below it. What the
/// plugins are making or changing goes on, unless a rollback or a delete is about to undo it.
pub(crate) fn cancel(context: &Context) {
    cancel_if(context, |_| true);
}

/// The same at a user's word. It reaches every depth at once, since their next request may follow
/// before the stacks' holders have passed it on.
pub(crate) async fn cancel_all(context: &Context) -> Result<()> {
    let origin = context.stack.record().operation.origin.clone();
    let all = context.subtree(ResourceRecord::is_reshaping_a_child).await?;
    cancel(context);
    for below in all.iter().skip(1).filter(|_| origin.is_some()) {
        cancel_if(below, |it| it.operation.origin == origin && it.status.is_in_progress());
    }
    Ok(())
}

/// The same, if the stack's record passes a test at that very moment.
pub(super) fn cancel_if(context: &Context, is_meant: impl FnOnce(&StackRecord) -> bool) {
    context.tree.write(|write| {
        let stack = context.stack.record();
        if !is_meant(&stack) {
            return;
        }
        let newer = successor(context, &stack.operation);
        let is_taken_over = newer.is_some_and(|goal| goal != Goal::Rollback);
        let is_moving_on =
            |root: Arc<StackRecord>| root.id != stack.id && root.status.is_in_progress();
        let is_undone = context.root().is_some_and(is_moving_on) && !is_taken_over;
        for incarnation in context.stack.incarnations() {
            let record = incarnation.record();
            // One that outlasted an earlier cancel is what this operation has been waiting for.
            let is_stuck = record.life.running().is_some_and(|it| {
                it.orphaned && it.cause.operation.as_ref() != Some(&stack.operation.id)
            });
            let holds_child = record.is_reshaping_a_child();
            if is_undone
                || (is_stuck && !is_taken_over)
                || holds_child
                || !stack.operation.goal.reshapes()
            {
                task::abort(context, &incarnation, write);
            } else if !is_taken_over {
                task::orphan(context, &incarnation, write);
            }
        }
        let cancelled = context.edit_stack_in(write, |record, write| {
            record.status.is_in_progress().then_some(()).ok_or(())?;
            record.operation.was_cancelled = true;
            fail(record, cancellation(record), write);
            Ok::<_, ()>(())
        });
        cancelled.ok();
    });
    context.host().lifetime.at_rest.notify_waiters();
}

fn cancellation(record: &StackRecord) -> Failure {
    Failure::new(format!("Stack {} cancelled", record.status.action))
}

/// Cancels the operation that is under way, and stores a rollback in its place.
pub(super) fn turn_back(context: &Context, asked: Operation) -> Result<()> {
    check_way_back(&context.stack.record())?;
    context.edit_stack(|record, write| {
        if record.status.is_in_progress() {
            check_way_back(record)?;
            for incarnation in context.stack.incarnations() {
                task::abort(context, &incarnation, write);
            }
            fail(record, cancellation(record), write);
            record.operation.request = asked.request;
            begin_rollback(context, record, Some(asked.provenance), write);
        }
        Ok(())
    })
}

/// Refuses to roll a stack's operation back, unless that would return it to what it was.
fn check_way_back(record: &StackRecord) -> Result<()> {
    let Operation { goal, has_committed, has_no_way_back, .. } = &record.operation;
    let obstacle = match goal {
        Goal::Create | Goal::Update { .. } | Goal::Restore { .. } if *has_committed => {
            "it has succeeded, and is deleting what it replaced"
        }
        Goal::Update { .. } | Goal::Restore { .. } if *has_no_way_back => {
            "the stack was never complete, so all of it would be deleted"
        }
        Goal::Create | Goal::Update { .. } | Goal::Restore { .. } => return Ok(()),
        _ => {
            return Err(Error::NotSupported(format!(
                "Cancelling update when stack is {}",
                record.status
            )));
        }
    };
    let advice = "Cancel it without a rollback to stop it";
    Err(Error::BadRequest(format!("The operation cannot be rolled back: {obstacle}. {advice}.")))
}

/// `asked` says who has asked for it, unless it follows a failure by itself.
fn begin_rollback(
    context: &Context,
    record: &mut StackRecord,
    asked: Option<Provenance>,
    write: &mut Write<'_>,
) {
    close_revision(record, write);
    if let Some(last_good) = record.last_good.clone() {
        point_to(record, last_good.clone(), Some(last_good), write);
        record.versions.clone_from(&record.good_versions);
    }
    if let Some(good) = record.good_settings.clone() {
        // Whether to roll back was the user's wish for this operation, which is not undone.
        record.settings = Settings { rollback: record.settings.rollback, ..good };
    }
    let deadline = context.host().options.deadline(&record.settings);
    let Operation { request, first_event, failure, provenance, .. } = record.operation.clone();
    let changes = vec![format!("undoes revision {}", record.earlier_revisions)];
    let provenance = Provenance { changes, ..asked.unwrap_or(provenance) };
    let steering = record.unsettled.way_back().unless_plain();
    let rollback = Operation::new(OperationId::generate(), Goal::Rollback, deadline);
    begin(record, Operation { request, provenance, steering, ..rollback }, write);
    // To whoever watches, the rollback is the end of the same story.
    record.operation.first_event = first_event;
    record.operation.rolled_back = failure;
}

fn fail(record: &mut StackRecord, failure: Failure, write: &mut Write<'_>) {
    let action = record.status.action;
    let reason = match failure.path.is_empty() {
        true => failure.to_string(),
        false => format!("Resource {action} failed: {failure}"),
    };
    record.operation.failure = Some(failure);
    set_status(record, action.failed(), reason, write);
    snapshot::note_end(record, write);
}

/// Makes a stack's definition and settings those that a later rollback returns to.
pub(super) fn make_good(record: &mut StackRecord, write: &mut Write<'_>) {
    point_to(record, record.definition.clone(), Some(record.definition.clone()), write);
    record.good_versions.clone_from(&record.versions);
    record.good_settings = Some(record.settings.clone()).filter(|_| record.parent().is_none());
}

/// Gives the stack the description of the definition that it is heading for.
pub(super) fn describe(walk: &Walk, compiled: &Compiled) -> Work {
    walk.context.edit_stack(|record, _| {
        walk.check_current(record)?;
        record.description = compiled.blueprint.template().description();
        Ok(())
    })
}

/// Records how an operation ended, unless another has taken its place. Says whether it did.
pub(super) async fn end(walk: &Walk, failure: Option<Failure>) -> Work<bool> {
    let context = &walk.context;
    let unused_files = match context.stack.record().parent().is_none() && failure.is_none() {
        true => unused_files(context).await?,
        false => Vec::new(),
    };
    let vacant = if failure.is_none() { vacant_protection(context).await? } else { Vec::new() };
    let ended = context.edit_stack(|record, write| {
        walk.check_current(record)?;
        let Some(failure) = failure else {
            record.protected.retain(|path, _| !vacant.contains(path));
            unused_files.into_iter().for_each(|key| write.batch.delete(key));
            complete(record, write);
            return Ok(());
        };
        fail(record, failure, write);
        if record.settings.rollback && check_way_back(record).is_ok() {
            begin_rollback(context, record, None, write);
        }
        Ok::<_, Stop>(())
    });
    Ok(ended.is_ok())
}

/// A root stack's protected paths that nothing has any longer, since it has moved away.
async fn vacant_protection(context: &Context) -> Result<Vec<String>> {
    let (stack, mut vacant) = (context.stack.record(), Vec::new());
    for path in stack.protected.keys().filter(|path| !path.is_empty()) {
        vacant.extend(context.find(path).await?.is_empty().then(|| path.clone()));
    }
    Ok(vacant)
}

/// Tells those who wait for a root stack that its operation has ended, once that is on disk.
pub(super) async fn announce_end(context: &Context) -> Work {
    let (record, host) = (context.stack.record(), context.host());
    if record.deleted_at.is_some() {
        context.tree.note_deleted(&record.id);
    }
    if record.parent().is_none() {
        context.tree.sync().await?;
        host.lifetime.at_rest.notify_waiters();
    }
    Ok(())
}

fn complete(record: &mut StackRecord, write: &mut Write<'_>) {
    let action = record.status.action;
    record.operation.steering = None;
    match record.operation.goal {
        Goal::Delete | Goal::Abandon => {
            record.deleted_at = Some(Timestamp::now());
            write.batch.delete(keys::name(&record.name, &record.tenant));
            if record.parent().is_none() {
                write.batch.delete(keys::roots(&record.tenant) + &record.place_in_lists());
                keys::WHILE_LIVE.iter().for_each(|of| write.batch.delete_prefix(of(&record.id)));
            }
            write.batch.put(keys::deleted(&record.id), &record.deleted_at);
            write.batch.delete(keys::adoption(&record.id));
            trusts::release(record, &mut write.batch);
        }
        // A new nested stack has nothing earlier to go back to.
        Goal::Create | Goal::Adopt => make_good(record, write),
        _ => {}
    }
    // A copy of Heat's stack is yet to be compared with its export.
    if record.operation.goal == Goal::Adopt && record.transit.is_none() {
        write.batch.delete(keys::adoption(&record.id));
    }
    set_status(record, action.complete(), format!("Stack {action} completed successfully"), write);
    snapshot::note_end(record, write);
}

/// The keys of the sets of files that nothing needs once a root stack's update has
/// succeeded.
async fn unused_files(context: &Context) -> Result<Vec<String>> {
    let (store, stack) = (&context.host().store, context.stack.record());
    if !matches!(stack.operation.goal, Goal::Update { .. }) {
        return Ok(Vec::new());
    }
    let mut stored = store.keys(Scan::prefix(keys::files(&stack.id))).await?;
    if stored.len() < 2 {
        return Ok(Vec::new());
    }
    let saved = snapshot::all(context).await?.into_iter();
    let mut definitions = Vec::from_iter(saved.map(|it| (context.clone(), it.definition)));
    for context in context.subtree(|_| true).await? {
        let stack = context.stack.record();
        let ids = stack.last_good.iter().chain([&stack.definition]);
        definitions.extend(ids.map(|id| (context.clone(), id.clone())));
    }
    for (context, id) in definitions {
        // A newer operation may have dropped it, and then nothing is known.
        let Ok(in_use) = context.files_of(&id).await else { return Ok(Vec::new()) };
        stored.retain(|key| keys::last_part(key) != &*in_use);
    }
    Ok(stored)
}
