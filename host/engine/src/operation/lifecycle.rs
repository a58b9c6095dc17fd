//! How an operation begins and ends. Every change of a stack's status is here.

use std::sync::Arc;

use cresset_store::Scan;
use jiff::Timestamp;
use serde_json::Value;

use super::{Pass, carry_on};
use crate::error::{Stop, Work};
use crate::records::{Definition, Delegation, Goal, Operation, keys, new_id};
use crate::state::{Compiled, Context, Stack, Write};
use crate::{Error, Failure, Result, Settings, StackRecord, Status, snapshot, task};

/// An operation to begin, and what changes with it.
pub(crate) struct Launch {
    pub operation: Operation,
    /// The definition to head for, if it is not the current one.
    pub definition: Option<Definition>,
    /// That definition's blueprint, if it is at hand.
    pub compiled: Option<Arc<Compiled>>,
    pub description: Option<String>,
    pub settings: Option<Settings>,
    pub delegation: Option<Delegation>,
    pub adoption: Option<Value>,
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
            delegation: None,
            adoption: None,
        }
    }

    /// An operation that heads for a definition.
    pub fn to(operation: Operation, compiled: Arc<Compiled>) -> Self {
        Self {
            definition: Some(compiled.definition.clone()),
            description: Some(compiled.blueprint.template().description()),
            compiled: Some(compiled),
            ..Self::new(operation)
        }
    }

    fn apply(self, stack: &Stack, record: &mut StackRecord, write: &mut Write<'_>) {
        if let Some(definition) = self.definition {
            let id = new_id();
            write.batch.put(keys::definitions(&record.id) + &id, &definition);
            *stack.compiled.lock() = self.compiled.map(|compiled| (id.clone(), compiled));
            point_to(record, id, record.last_good.clone(), write);
        }
        if let Some(export) = self.adoption {
            write.batch.put(keys::adoption(&record.id), &export);
        }
        record.description =
            self.description.unwrap_or_else(|| std::mem::take(&mut record.description));
        record.settings = self.settings.unwrap_or_else(|| std::mem::take(&mut record.settings));
        record.delegations.extend(self.delegation);
        begin(record, self.operation, write);
    }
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
    write.stack_event(record)
}

/// Points a stack at definitions, and drops those that it no longer needs.
fn point_to(
    record: &mut StackRecord,
    definition: String,
    last_good: Option<String>,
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

/// Begins an operation on a stored stack, in place of any that is under way.
/// `admit` may refuse it, or add to its write.
pub(crate) fn launch(
    context: &Context,
    launch: Launch,
    admit: impl FnOnce((&StackRecord, &mut Write<'_>)) -> Result<()>,
) -> Result<()> {
    context.edit_stack(|record, write| {
        admit((record, write))?;
        snapshot::interrupt(record, write);
        launch.apply(&context.stack, record, write);
        Ok::<_, Error>(())
    })?;
    carry_on(context);
    Ok(())
}

/// Stores a stack that is new, and begins its first operation.
fn store_new(stack: &Stack, launch: Launch, write: &mut Write<'_>) -> StackRecord {
    let mut record = StackRecord::clone(&stack.record());
    launch.apply(stack, &mut record, write);
    write.batch.put(keys::stack(&record.id), &record);
    write.batch.put(keys::name(&record.name, &record.tenant), &record.id);
    write.batch.put(keys::tenant_stacks(&record.tenant) + &record.id, &());
    stack.set_record(record.clone());
    record
}

/// Begins a child stack of one of `parent`'s resources.
pub(crate) fn launch_nested(parent: &Context, record: StackRecord, launch: Launch) -> Context {
    let child = parent.with(parent.tree.insert(Stack::new(record, [])));
    parent.tree.write(|write| store_new(&child.stack, launch, write));
    carry_on(&child);
    child
}

/// Begins a root stack, unless its name is taken. It is on disk when this returns.
pub(crate) async fn launch_root(
    context: &Context,
    launch: Launch,
    more: impl FnOnce(&mut Write<'_>),
) -> Result<()> {
    let stored = context.tree.write_checked(|write| {
        let record = store_new(&context.stack, launch, write);
        write.batch.require_absent(keys::name(&record.name, &record.tenant));
        more(write);
    });
    match stored.await {
        Err(cresset_store::Error::Conflict) => {
            Err(Error::StackExists(context.stack.record().name.clone()))
        }
        stored => Ok(stored.map(|()| carry_on(context))?),
    }
}

/// Stops the operation that is under way, if one is, and each task that is running.
pub(crate) fn cancel(context: &Context) {
    let cancelled = context.edit_stack(|record, write| {
        if !record.status.is_in_progress() {
            return Err(());
        }
        fail(record, Failure::new(format!("Stack {} cancelled", record.status.action)), write);
        Ok(())
    });
    context.stack.cells().iter().for_each(|cell| task::abort(context, cell));
    if cancelled.is_ok() {
        context.host().settled.notify_waiters();
    }
}

/// Cancels the operation that is under way, and goes back to the last good definition.
pub(crate) fn roll_back(context: &Context, request: Option<String>) {
    context.stack.cells().iter().for_each(|cell| task::abort(context, cell));
    let rolled = context.edit_stack(|record, write| {
        if !record.status.is_in_progress() {
            return Err(());
        }
        fail(record, Failure::new(format!("Stack {} cancelled", record.status.action)), write);
        record.operation.request = request;
        begin_rollback(context, record, write);
        Ok(())
    });
    if rolled.is_ok() {
        carry_on(context);
    }
}

fn begin_rollback(context: &Context, record: &mut StackRecord, write: &mut Write<'_>) {
    if let Some(last_good) = record.last_good.clone() {
        point_to(record, last_good.clone(), Some(last_good), write);
    }
    let deadline = context.host().options.deadline(&record.settings);
    let Operation { request, first_event, failure, .. } = record.operation.clone();
    begin(
        record,
        Operation { request, ..Operation::new(new_id(), Goal::Rollback, deadline) },
        write,
    );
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

/// Notes that every resource has reached the definition, so that no later failure
/// rolls back past it.
pub(super) fn commit(pass: &Pass) -> Work {
    pass.context.edit_stack(|record, write| {
        check_current(pass, record)?;
        point_to(record, record.definition.clone(), Some(record.definition.clone()), write);
        Ok(())
    })
}

/// Gives the stack the description of the definition that it is heading for.
pub(super) fn describe(pass: &Pass, compiled: &Compiled) -> Work {
    pass.context.edit_stack(|record, _| {
        check_current(pass, record)?;
        record.description = compiled.blueprint.template().description();
        Ok(())
    })
}

fn check_current(pass: &Pass, record: &StackRecord) -> Work {
    if record.operation.id == pass.operation.id && record.status.is_in_progress() {
        return Ok(());
    }
    Err(Stop::Superseded)
}

/// Records how an operation ended, unless another has taken its place.
pub(super) async fn end(pass: &Pass, failure: Option<Failure>, may_roll_back: bool) -> Work {
    let context = &pass.context;
    let is_root = context.stack.record().parent().is_none();
    let unused_files = match is_root && failure.is_none() {
        true => unused_files(context).await?,
        false => Vec::new(),
    };
    let ended = context.edit_stack(|record, write| {
        check_current(pass, record)?;
        let Some(failure) = failure else {
            unused_files.into_iter().for_each(|key| write.batch.delete(key));
            complete(record, write);
            return Ok(());
        };
        fail(record, failure, write);
        let can_go_back = matches!(
            record.operation.goal,
            Goal::Create | Goal::Update { .. } | Goal::Restore { .. }
        );
        if may_roll_back && can_go_back && record.settings.rollback {
            begin_rollback(context, record, write);
        }
        Ok::<_, Stop>(())
    });
    if ended.is_err() {
        return Ok(());
    }
    carry_on(context);
    let record = context.stack.record();
    if record.deleted_at.is_some() {
        context.tree.resize(&record.id, 0).ok();
    }
    if is_root {
        context.tree.sync().await?;
        context.host().settled.notify_waiters();
        if let Some(delegate) =
            context.host().delegate.as_ref().filter(|_| record.deleted_at.is_some())
        {
            for delegation in &record.delegations {
                delegate.revoke(&delegation.value).await;
            }
        }
    }
    Ok(())
}

fn complete(record: &mut StackRecord, write: &mut Write<'_>) {
    let action = record.status.action;
    match record.operation.goal {
        Goal::Delete | Goal::Abandon => {
            record.deleted_at = Some(Timestamp::now());
            write.batch.delete(keys::name(&record.name, &record.tenant));
            if record.parent().is_none() {
                write.batch.delete(keys::roots(&record.tenant) + &record.id);
            }
            write.batch.put(keys::deleted(&record.id), &record.deleted_at);
        }
        Goal::Create | Goal::Adopt | Goal::Update { .. } | Goal::Restore { .. } => {
            point_to(record, record.definition.clone(), Some(record.definition.clone()), write);
        }
        _ => {}
    }
    if record.operation.goal == Goal::Adopt {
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
    let Some(in_use) = context.tree.only_files_in_use().filter(|_| stored.len() > 1) else {
        return Ok(Vec::new());
    };
    let snapshots = store.keys(Scan::prefix(keys::snapshots(&stack.id)).limit(1)).await?;
    stored.retain(|key| snapshots.is_empty() && keys::last_part(key) != in_use);
    Ok(stored)
}
