//! Every change that can be asked of a stored stack, and when it is allowed. These
//! run on the host that holds the lease.

use std::collections::BTreeMap;
use std::sync::Arc;

use cresset_contract::Message;
use cresset_template::weight;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::credentials::Purpose;
use super::old_events::{drop_old_events, drop_some_old_events};
use super::signals;
use crate::error::{Entity, Error, Failure, Result};
use crate::ids::{DefinitionId, OperationId, SnapshotId, StackId};
use crate::operation::{self, Launch};
use crate::records::{
    Definition, Goal, Grant, Location, Operation, Snapshot, StackRecord, Transition, keys,
};
use crate::requests::{ResourceAction, Settings, StackAction};
use crate::snapshot;
use crate::state::{Compiled, Context, Incarnation, Write, inbox, trusts};
use crate::status::Action;
use crate::text::shorten;

/// A command with its address. Carrying one out twice does no more than once,
/// except that a signal is then delivered twice.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Order {
    pub id: OperationId,
    pub root_id: StackId,
    pub stack_id: StackId,
    /// The client's id for its request.
    pub request: Option<String>,
    /// The caller's rights, if the command is to run on those and not on the stack's own.
    pub grant: Option<Grant>,
    pub command: Command,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Command {
    Update(Box<Update>),
    Act(StackAction),
    // It is refused if the tree has had an event after this one, which an export would lack.
    Abandon { exported_after: u64 },
    Snapshot { name: Option<String> },
    Resource { name: String, action: ResourceAction },
    Deliver { location: Location, message: Message },
}

impl Command {
    /// About how many bytes it stores. None if it must work in a project that is full, or if room
    /// has been found for it already.
    pub fn bytes_to_store(&self) -> Option<usize> {
        match self {
            Self::Resource { action: ResourceAction::Signal(body), .. } => Some(weight(body)),
            Self::Resource { action: ResourceAction::MarkUnhealthy { .. }, .. }
            | Self::Snapshot { .. }
            | Self::Act(StackAction::Check | StackAction::Suspend | StackAction::Restore(_)) => {
                Some(0)
            }
            _ => None,
        }
    }

    /// What it needs its caller's rights for. None if it is the stack's own work.
    pub fn purpose(&self) -> Option<Purpose> {
        use StackAction::{
            Cancel, CarryOn, Check, Delete, DeleteSnapshot, Restore, Resume, Suspend,
        };
        match self {
            Self::Update(_) | Self::Act(Restore(_)) => Some(Purpose::Define),
            Self::Snapshot { .. }
            | Self::Act(Delete | Suspend | Resume | Cancel { rollback: true }) => {
                Some(Purpose::Operate)
            }
            Self::Abandon { .. } | Self::Act(DeleteSnapshot(_)) => Some(Purpose::Brief),
            Self::Act(Check | CarryOn | Cancel { rollback: false })
            | Self::Resource { .. }
            | Self::Deliver { .. } => None,
        }
    }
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
    pub fn new(root_id: &StackId, stack_id: &StackId, command: Command) -> Self {
        let (root_id, stack_id) = (root_id.clone(), stack_id.clone());
        Self { id: OperationId::generate(), root_id, stack_id, request: None, grant: None, command }
    }
}

/// `lapse` is why the stack can do no work of its own, if it cannot.
pub(super) async fn carry_out(
    root: &Context,
    order: Order,
    compiled: Option<Arc<Compiled>>,
    lapse: Option<&Error>,
) -> Result<()> {
    let Order { id, stack_id, request, grant, command, .. } = order;
    let context = &Context::open(root.tree.clone(), &stack_id, root.services.clone()).await?;
    let stack = context.stack.record();
    let is_repeat =
        stack.operation.id == id || (request.is_some() && stack.operation.request == request);
    let launch = |goal, settings: &Settings| {
        let operation = Operation::new(id.clone(), goal, root.host().options.deadline(settings));
        Launch {
            grant: grant.clone(),
            ..Launch::new(Operation { request: request.clone(), ..operation })
        }
    };
    // Signals make events without any operation on the root stack.
    if matches!(command, Command::Resource { .. } | Command::Deliver { .. })
        && !root.stack.record().status.is_in_progress()
    {
        drop_some_old_events(root).await?;
    }
    match command {
        Command::Resource { name, action } => act_on_resource(context, &name, action, lapse),
        Command::Deliver { location, message } => {
            let named = context.stack.named(&location.resource_name);
            let incarnation =
                named.into_iter().find(|incarnation| incarnation.id == location.resource_id);
            let missing = || Entity::Resource.missing(&location.resource_name);
            signals::admit(context, &incarnation.ok_or_else(missing)?, &message, lapse)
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
                launch(Goal::Snapshot { snapshot: SnapshotId::from(&*id) }, &stack.settings),
                name,
            )
            .await
        }
        Command::Abandon { exported_after } => {
            begin_abandon(context, launch(Goal::Abandon, &stack.settings), exported_after).await
        }
        Command::Act(action) => act(context, action, |goal| launch(goal, &stack.settings)).await,
    }
}

async fn act(
    context: &Context,
    action: StackAction,
    launch: impl Fn(Goal) -> Launch,
) -> Result<()> {
    let status = context.stack.record().status;
    let goal = match action {
        StackAction::CarryOn => return Ok(()),
        StackAction::Delete if status == Action::Delete.in_progress() => return Ok(()),
        StackAction::Suspend if status == Action::Suspend.complete() => return Ok(()),
        StackAction::Resume if status == Action::Resume.complete() => return Ok(()),
        StackAction::Delete => Goal::Delete,
        StackAction::Check => Goal::Check,
        StackAction::Suspend => Goal::Suspend,
        StackAction::Resume => Goal::Resume,
        StackAction::Cancel { rollback } => {
            return cancel(context, rollback.then(|| launch(Goal::Rollback)));
        }
        StackAction::Restore(id) => {
            return begin_restore(
                context,
                launch(Goal::Restore { snapshot: id.as_str().into() }),
                &id,
            )
            .await;
        }
        StackAction::DeleteSnapshot(id) => return snapshot::begin_delete(context, &id).await,
    };
    begin(context, launch(goal), |_| Ok(())).await
}

/// Begins to forget a stack, if it is still as it was exported. From that write on, it takes no signal.
async fn begin_abandon(context: &Context, launch: Launch, exported_after: u64) -> Result<()> {
    check_all_is_exported(context).await?;
    let stack = context.stack.record().name.clone();
    begin(context, launch, |write| {
        if !context.tree.is_quiet() {
            Err(Error::InProgress { stack, action: Action::Signal })
        } else if write.last_event() != exported_after {
            Err(Error::Outdated(format!(
                "Stack {stack} has changed since it was exported, so it was not abandoned."
            )))
        } else {
            Ok(())
        }
    })
    .await
}

/// Refuses to abandon a stack whose export would leave out objects that it still owns.
async fn check_all_is_exported(context: &Context) -> Result<()> {
    for stack in context.subtree(|_| true).await? {
        let is_left_out = |it: &Arc<Incarnation>| {
            let record = it.record();
            !it.is_current() && !record.life.is_saved() && !record.ledger.objects.is_empty()
        };
        if let Some(old) = stack.stack.incarnations().into_iter().find(is_left_out) {
            let path = stack.path_to(&old.name).join("/");
            return Err(Error::BadRequest(format!(
                "The stack still has an older incarnation of {path}, which an export cannot hold. \
                 Finish the failed update, or take it back, and then abandon it."
            )));
        }
    }
    Ok(())
}

/// Begins an operation on a root stack, if its status allows that.
async fn begin(
    context: &Context,
    launch: Launch,
    more: impl FnOnce(&mut Write<'_>) -> Result<()>,
) -> Result<()> {
    let (goal, grant) = (launch.operation.goal.clone(), launch.grant.clone());
    admit(&context.stack.record(), &goal)?;
    drop_old_events(context).await?;
    operation::launch(context, launch, |(stack, write)| {
        admit(stack, &goal)?;
        check_grant(stack, grant.as_ref())?;
        more(write)
    })
}

/// Refuses a grant that counts on a trust which another operation has since given up.
fn check_grant(stack: &StackRecord, grant: Option<&Grant>) -> Result<()> {
    if grant.is_none_or(|grant| stack.delegations.admit(grant)) {
        return Ok(());
    }
    Err(Error::Outdated(format!("Stack {} is being changed by others: try again.", stack.name)))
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
        Ok(())
    })
    .await
}

async fn begin_snapshot(context: &Context, mut launch: Launch, name: Option<String>) -> Result<()> {
    let stack = context.stack.record();
    let limit = context.host().projects.get(&stack.tenant).quotas().snapshots;
    if snapshot::all(context).await?.len() >= limit {
        return Err(Error::OverLimit(format!(
            "a stack may have {limit} snapshots: delete some first"
        )));
    }
    let definition = context.definition(&stack.definition).await?;
    let snapshot = Snapshot {
        id: SnapshotId::from(&*launch.operation.id),
        name,
        status: Action::Snapshot.in_progress(),
        reason: "Stack SNAPSHOT started".to_owned(),
        created_at: Timestamp::now(),
        definition: DefinitionId::generate(),
    };
    launch.operation.taking = Some(snapshot.clone());
    begin(context, launch, |write| {
        write.batch.put(keys::definitions(&stack.id) + &snapshot.definition, &definition);
        snapshot::put(&stack.id, &snapshot, write);
        Ok(())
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
    let (mut definition, library) = context.sources_of(&snapshot.definition).await?;
    // The resources' state cannot go back to the versions that the snapshot was taken with.
    definition.versions.clone_from(&context.stack.record().versions);
    let description = definition.parse(&library)?.description();
    begin(
        context,
        Launch { definition: Some(definition), description: Some(description), ..launch },
        |_| Ok(()),
    )
    .await
}

fn cancel(context: &Context, rollback: Option<Launch>) -> Result<()> {
    let stack = context.stack.record();
    if !stack.status.is_in_progress() {
        return Err(Error::NotSupported(format!(
            "Cancelling update when stack is {}",
            stack.status
        )));
    }
    let Some(Launch { operation, grant, .. }) = rollback else {
        operation::cancel(context);
        return Ok(());
    };
    check_grant(&stack, grant.as_ref())?;
    operation::roll_back(context, operation.request)?;
    context.edit_stack(|record, write| {
        trusts::begin(record, grant.as_ref(), write);
        Ok(())
    })
}

fn act_on_resource(
    context: &Context,
    name: &str,
    action: ResourceAction,
    lapse: Option<&Error>,
) -> Result<()> {
    let missing = || Entity::Resource.missing(name);
    match action {
        ResourceAction::ClearHook(hook) => operation::clear_hook(context, name, &hook),
        ResourceAction::Signal(body) => {
            // An old incarnation may be waiting for one before it can be deleted.
            let is_at_work = |it: &Arc<Incarnation>| it.record().life.status().is_in_progress();
            let at_work = context.stack.named(name).into_iter().rfind(is_at_work);
            let incarnation = at_work.or(context.stack.current(name)).ok_or_else(missing)?;
            let message = Message { source: inbox::USER.to_owned(), body };
            signals::admit(context, &incarnation, &message, lapse)
        }
        ResourceAction::MarkUnhealthy { unhealthy, reason } => {
            let has_id = |incarnation: &Arc<Incarnation>| {
                let record = incarnation.record();
                record.kept.physical_id.as_deref() == Some(name) || record.reference() == name
            };
            let incarnation = context
                .stack
                .current(name)
                .or_else(|| context.stack.current_incarnations().into_iter().find(has_id));
            mark(context, &*incarnation.ok_or_else(missing)?, unhealthy, reason)
        }
        ResourceAction::Settle(id) => settle(context, name, id.as_deref()),
    }
}

fn mark(
    context: &Context,
    incarnation: &Incarnation,
    unhealthy: bool,
    reason: Option<String>,
) -> Result<()> {
    let reason =
        reason.unwrap_or_else(|| "state changed by resource_mark_unhealthy api".to_owned());
    let cause = Failure::new(shorten(reason));
    context.tree.write(|write| {
        let status = incarnation.record().life.status();
        if status.is_in_progress() || status.action == Action::Delete {
            let stack = context.stack.record().name.clone();
            return Err(Error::InProgress { stack, action: status.action });
        }
        let transition =
            if unhealthy { Transition::Mark(cause) } else { Transition::Unmark(cause) };
        context.advance(incarnation, transition, write)
    })
}

fn settle(context: &Context, name: &str, id: Option<&str>) -> Result<()> {
    let is_meant = |doubt: &crate::records::Doubt| {
        doubt.is_outstanding() && id.is_none_or(|id| doubt.id == id)
    };
    let mut incarnations = context.stack.named(name);
    if incarnations.is_empty() {
        return Err(Entity::Resource.missing(name));
    }
    incarnations.retain(|incarnation| {
        incarnation.record().life.running().is_none()
            && incarnation.record().ledger.doubts.iter().any(is_meant)
    });
    if incarnations.is_empty() {
        return Err(Error::BadRequest(format!("resource {name:?} has no such request in doubt")));
    }
    for incarnation in incarnations {
        context.edit(&incarnation, |record| record.ledger.doubts.retain(|doubt| !is_meant(doubt)));
    }
    Ok(())
}
