//! Every change that can be asked of a stored stack, and when it is allowed. These
//! run on the host that holds the lease.

use std::collections::BTreeMap;
use std::sync::Arc;

use cresset_contract::Message;
use cresset_store::Scan;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Host, ownership};
use crate::operation::{self, Launch};
use crate::records::{Definition, Delegation, Goal, Location, Operation, keys, new_id};
use crate::state::{Cell, Compiled, Context, Write};
use crate::text::shorten;
use crate::{
    Action, Entity, Error, Failure, ResourceAction, Result, Settings, Snapshot, StackAction,
    StackRecord, inbox, snapshot, task,
};

/// A command with its address. Carrying one out twice does no more than once,
/// except that a signal is then delivered twice.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Order {
    pub id: String,
    pub root_id: String,
    pub stack_id: String,
    /// The client's id for its request.
    pub request: Option<String>,
    /// A new right to act for the user, to keep with the stack.
    pub delegation: Option<Delegation>,
    pub command: Command,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Command {
    Update(Box<Update>),
    Act(StackAction),
    Snapshot { name: Option<String> },
    Resource { name: String, action: ResourceAction },
    Deliver { location: Location, message: Message },
}

/// An update that has passed validation.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Update {
    pub definition: Definition,
    pub files: BTreeMap<String, String>,
    pub description: String,
    pub settings: Settings,
    pub converge: bool,
    /// How many resources the stack will hold.
    pub size: usize,
}

impl Order {
    pub fn new(root_id: &str, stack_id: &str, command: Command) -> Self {
        let (root_id, stack_id) = (root_id.to_owned(), stack_id.to_owned());
        Self { id: new_id(), root_id, stack_id, request: None, delegation: None, command }
    }
}

/// Puts a message in an incarnation's inbox, wherever its stack is held.
pub(crate) async fn deliver(host: &Arc<Host>, location: Location, message: Message) -> Result<()> {
    let (root_id, stack_id) = (location.root_id.clone(), location.stack_id.clone());
    let order = Order::new(&root_id, &stack_id, Command::Deliver { location, message });
    ownership::dispatch(host, order, None, None).await
}

pub(super) async fn carry_out(
    root: &Context,
    order: Order,
    compiled: Option<Arc<Compiled>>,
) -> Result<()> {
    let Order { id, stack_id, request, delegation, command, .. } = order;
    let context = &Context::open(root.tree.clone(), &stack_id, root.access.clone()).await?;
    let stack = context.stack.record();
    let is_repeat =
        stack.operation.id == id || (request.is_some() && stack.operation.request == request);
    let launch = |goal, settings: &Settings| {
        let operation = Operation::new(id.clone(), goal, root.host().options.deadline(settings));
        Launch {
            delegation: delegation.clone(),
            ..Launch::new(Operation { request: request.clone(), ..operation })
        }
    };
    // Signals make events without any operation on the root stack.
    if matches!(command, Command::Resource { .. } | Command::Deliver { .. })
        && !root.stack.record().status.is_in_progress()
    {
        drop_old_events(root).await?;
    }
    match command {
        Command::Resource { name, action } => act_on_resource(context, &name, action),
        Command::Deliver { location, message } => {
            let incarnations = context.stack.incarnations(&location.resource_name);
            let cell = incarnations.into_iter().find(|cell| cell.id == location.resource_id);
            inbox::deliver(
                context,
                &cell.ok_or_else(|| Entity::Resource.missing(&location.resource_name))?,
                &message,
            )
        }
        Command::Act(StackAction::CarryOn) => Ok(()),
        _ if is_repeat => Ok(()),
        _ if stack.deleted_at.is_some() => Err(Entity::Stack.missing(&stack.name)),
        _ if stack.parent().is_some() => Err(Error::NotSupported(
            "Acting on a nested stack apart from its root stack".to_owned(),
        )),
        Command::Update(update) => {
            let launch = launch(Goal::Update { converge: update.converge }, &update.settings);
            begin_update(context, Launch { compiled, ..launch }, *update).await
        }
        Command::Snapshot { name } => {
            begin_snapshot(
                context,
                launch(Goal::Snapshot { snapshot: id.clone() }, &stack.settings),
                name,
            )
            .await
        }
        Command::Act(action) => {
            act(context, action, |goal| launch(goal, &stack.settings), request.clone()).await
        }
    }
}

async fn act(
    context: &Context,
    action: StackAction,
    launch: impl Fn(Goal) -> Launch,
    request: Option<String>,
) -> Result<()> {
    let status = context.stack.record().status;
    let goal = match action {
        StackAction::CarryOn => return Ok(()),
        StackAction::Delete if status == Action::Delete.in_progress() => return Ok(()),
        StackAction::Suspend if status == Action::Suspend.complete() => return Ok(()),
        StackAction::Resume if status == Action::Resume.complete() => return Ok(()),
        StackAction::Delete => Goal::Delete,
        StackAction::Abandon => Goal::Abandon,
        StackAction::Check => Goal::Check,
        StackAction::Suspend => Goal::Suspend,
        StackAction::Resume => Goal::Resume,
        StackAction::Cancel { rollback } => return cancel(context, rollback, request),
        StackAction::Restore(id) => {
            return begin_restore(context, launch(Goal::Restore { snapshot: id.clone() }), &id)
                .await;
        }
        StackAction::DeleteSnapshot(id) => return snapshot::begin_delete(context, &id).await,
    };
    begin(context, launch(goal), |_| {}).await
}

/// Begins an operation on a root stack, if its status allows that.
async fn begin(context: &Context, launch: Launch, more: impl FnOnce(&mut Write<'_>)) -> Result<()> {
    let goal = launch.operation.goal.clone();
    admit(&context.stack.record(), &goal)?;
    drop_old_events(context).await?;
    operation::launch(context, launch, |(stack, write)| {
        admit(stack, &goal)?;
        more(write);
        Ok(())
    })
}

/// Whether a stack with its status may head for a goal.
pub(super) fn admit(stack: &StackRecord, goal: &Goal) -> Result<()> {
    let action = stack.status.action;
    let unsupported = |what: &str| Err(Error::NotSupported(what.to_owned()));
    let is_reshaping = matches!(
        action,
        Action::Create | Action::Update | Action::Rollback | Action::Restore | Action::Adopt
    );
    match goal {
        Goal::Delete => Ok(()),
        Goal::Update { .. } | Goal::Restore { .. } if action == Action::Suspend => {
            unsupported("Updating a stack when it is suspended")
        }
        Goal::Update { .. } | Goal::Restore { .. } if action == Action::Delete => {
            unsupported("Updating a stack when it is deleting")
        }
        Goal::Update { .. } if is_reshaping => Ok(()),
        _ if stack.status.is_in_progress() => {
            Err(Error::InProgress { stack: stack.name.clone(), action })
        }
        Goal::Abandon => Ok(()),
        _ if action == Action::Delete => unsupported("Acting on a stack when it is deleting"),
        _ => Ok(()),
    }
}

/// Deletes the events that are no longer kept.
async fn drop_old_events(context: &Context) -> Result<()> {
    let root_id = &context.stack.id;
    let Some(last_old) = context.tree.last_event().checked_sub(context.host().options.kept_events)
    else {
        return Ok(());
    };
    let scan = Scan::prefix(keys::events(root_id)).before(keys::event(root_id, last_old + 1));
    // It needs no lease: these are old for any later holder too.
    Ok(context.host().store.delete_gradually(scan).await?)
}

async fn begin_update(context: &Context, launch: Launch, update: Update) -> Result<()> {
    let Update { definition, files, description, settings, size, .. } = update;
    let stack = context.stack.record();
    let files_key = keys::files(&stack.id) + &definition.files;
    let launch = Launch {
        definition: Some(definition),
        description: Some(description),
        settings: Some(settings),
        ..launch
    };
    begin(context, launch, |write| {
        write.batch.put(files_key, &files);
        write.batch.put(keys::roots(&stack.tenant) + &stack.id, &size);
    })
    .await
}

async fn begin_snapshot(context: &Context, mut launch: Launch, name: Option<String>) -> Result<()> {
    let (stack, limit) = (context.stack.record(), context.host().options.quotas.snapshots);
    if snapshot::all(context).await?.len() >= limit {
        return Err(Error::OverLimit(format!(
            "a stack may have {limit} snapshots: delete some first"
        )));
    }
    let definition = context.definition(&stack.definition).await?;
    let snapshot = Snapshot {
        id: launch.operation.id.clone(),
        name,
        status: Action::Snapshot.in_progress(),
        reason: "Stack SNAPSHOT started".to_owned(),
        created_at: Timestamp::now(),
        definition: new_id(),
    };
    launch.operation.taking = Some(snapshot.clone());
    begin(context, launch, |write| {
        write.batch.put(keys::definitions(&stack.id) + &snapshot.definition, &definition);
        snapshot::put(&stack.id, &snapshot, write);
    })
    .await
}

async fn begin_restore(context: &Context, launch: Launch, id: &str) -> Result<()> {
    let snapshot = snapshot::get(context, id).await?;
    if snapshot.status != Action::Snapshot.complete() {
        return Err(Error::NotSupported(format!(
            "Restoring a snapshot that is {}",
            snapshot.status
        )));
    }
    let definition = context.definition(&snapshot.definition).await?;
    let description =
        definition.parse(&*context.tree.library(&definition.files).await?)?.description();
    begin(
        context,
        Launch { definition: Some(definition), description: Some(description), ..launch },
        |_| {},
    )
    .await
}

fn cancel(context: &Context, rollback: bool, request: Option<String>) -> Result<()> {
    let status = context.stack.record().status;
    let can_roll_back = matches!(status.action, Action::Create | Action::Update | Action::Restore);
    match (status.is_in_progress(), rollback) {
        (true, true) if can_roll_back => operation::roll_back(context, request),
        (true, false) => operation::cancel(context),
        _ => return Err(Error::NotSupported(format!("Cancelling update when stack is {status}"))),
    }
    Ok(())
}

fn act_on_resource(context: &Context, name: &str, action: ResourceAction) -> Result<()> {
    let missing = || Entity::Resource.missing(name);
    match action {
        ResourceAction::ClearHook(hook) => operation::clear_hook(context, name, &hook),
        ResourceAction::Signal(body) => {
            let cell = context.stack.current(name).ok_or_else(missing)?;
            inbox::deliver(context, &cell, &Message { source: inbox::USER.to_owned(), body })
        }
        ResourceAction::MarkUnhealthy { unhealthy, reason } => {
            let has_id = |cell: &Arc<Cell>| {
                let record = cell.record();
                record.physical_id.as_deref() == Some(name) || record.reference() == name
            };
            let cell = context
                .stack
                .current(name)
                .or_else(|| context.stack.current_cells().into_iter().find(has_id));
            mark(context, &*cell.ok_or_else(missing)?, unhealthy, reason)
        }
        ResourceAction::Settle(id) => settle(context, name, id.as_deref()),
    }
}

fn mark(context: &Context, cell: &Cell, unhealthy: bool, reason: Option<String>) -> Result<()> {
    context.edit(cell, |record, write| {
        if record.status.is_in_progress() || record.status.action == Action::Delete {
            return Err(Error::InProgress {
                stack: context.stack.record().name.clone(),
                action: record.status.action,
            });
        }
        let cause = Failure::new(shorten(
            reason.unwrap_or_else(|| "state changed by resource_mark_unhealthy api".to_owned()),
        ));
        if unhealthy {
            task::set_status(context, record, Action::Check.failed(), Some(cause), write);
        } else if record.status == Action::Check.failed() {
            task::set_status(context, record, Action::Check.complete(), Some(cause), write);
        }
        Ok(())
    })
}

fn settle(context: &Context, name: &str, id: Option<&str>) -> Result<()> {
    let is_meant = |doubt: &crate::Doubt| !doubt.settled && id.is_none_or(|id| doubt.id == id);
    let mut cells = context.stack.incarnations(name);
    if cells.is_empty() {
        return Err(Entity::Resource.missing(name));
    }
    cells.retain(|cell| {
        cell.record().running.is_none() && cell.record().doubts.iter().any(is_meant)
    });
    if cells.is_empty() {
        return Err(Error::BadRequest(format!("resource {name:?} has no such request in doubt")));
    }
    for cell in cells {
        context.edit(&cell, |record, _| record.doubts.retain(|doubt| !is_meant(doubt)));
    }
    Ok(())
}
