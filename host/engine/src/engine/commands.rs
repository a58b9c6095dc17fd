//! Every change that can be asked of a stored stack, and when it is allowed. These
//! run on the host that holds the lease.

use std::collections::BTreeMap;
use std::sync::Arc;

use cresset_contract::Message;
use cresset_template::weight;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::credentials::Purpose;
use super::defining::{self, Steer, Update};
use super::old_events::{drop_old_events, drop_some_old_events};
use super::plans::{self, StoredPlan};
use super::{apart, custody, protection, resource_actions, signals};
use crate::caller::Caller;
use crate::error::{Entity, Error, Result};
use crate::history::archive::Upkeep;
use crate::ids::{DefinitionId, OperationId, SnapshotId, StackId};
use crate::operation::{self, Launch};
use crate::records::{Goal, Grant, Location, Operation, Provenance, Snapshot, StackRecord, keys};
use crate::requests::{Leg, ResourceAction, Settings, StackAction};
use crate::roles::Deed;
use crate::snapshot;
use crate::state::{Compiled, Context, Incarnation, Write, inbox, trusts};
use crate::status::Action;
use crate::text::json_size;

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
    /// Who asks.
    #[serde(default)]
    pub provenance: Provenance,
    /// For an update or a restore.
    #[serde(default)]
    pub steer: Steer,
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
    Protect { paths: Vec<String>, is_lifted: bool },
    SavePlan { plan: Box<StoredPlan>, may_replace: bool },
    DeletePlan(String),
    Transit(Leg),
}

impl Command {
    /// About how many bytes it stores. None if it must work in a project that is full, or if room
    /// has been found for it already.
    pub fn bytes_to_store(&self) -> Option<usize> {
        match self {
            Self::Resource { action: ResourceAction::Signal(body), .. } => Some(weight(body)),
            Self::SavePlan { plan, .. } => usize::try_from(json_size(plan)).ok(),
            Self::Resource { action: ResourceAction::MarkUnhealthy { .. }, .. }
            | Self::Snapshot { .. }
            | Self::Act(StackAction::Check | StackAction::Suspend | StackAction::Restore(_)) => {
                Some(0)
            }
            _ => None,
        }
    }

    /// What the operator's rules call it. None if they cannot be about it.
    pub fn deed(&self) -> Option<Deed> {
        Some(match self {
            Self::Update(_) => Deed::Update,
            Self::Abandon { .. } => Deed::Abandon,
            Self::Snapshot { .. } | Self::Act(StackAction::DeleteSnapshot(_)) => Deed::Snapshot,
            Self::Act(StackAction::Delete) => Deed::Delete,
            Self::Act(StackAction::Check) => Deed::Check,
            Self::Act(StackAction::Suspend | StackAction::Resume) => Deed::Suspend,
            Self::Act(StackAction::Cancel { .. }) => Deed::Cancel,
            Self::Act(StackAction::Restore(_)) => Deed::Restore,
            Self::Protect { is_lifted: false, .. } => Deed::Protect,
            Self::Protect { is_lifted: true, .. } => Deed::Unprotect,
            Self::Resource { action, .. } => match action {
                ResourceAction::Signal(_) | ResourceAction::ClearHook(_) => Deed::Signal,
                ResourceAction::MarkUnhealthy { .. } => Deed::MarkUnhealthy,
                ResourceAction::Settle(_) => return None,
            },
            Self::Act(StackAction::CarryOn)
            | Self::Deliver { .. }
            | Self::SavePlan { .. }
            | Self::DeletePlan(_)
            | Self::Transit(_) => return None,
        })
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
            Self::Abandon { .. } | Self::Act(DeleteSnapshot(_)) | Self::Transit(Leg::Forget) => {
                Some(Purpose::Brief)
            }
            Self::Act(Check | CarryOn | Cancel { rollback: false })
            | Self::Resource { .. }
            | Self::Deliver { .. }
            | Self::Protect { .. }
            | Self::SavePlan { .. }
            | Self::DeletePlan(_)
            | Self::Transit(_) => None,
        }
    }

    /// Whether it may be carried out on a stack that Heat holds too.
    fn is_safe_in_transit(&self) -> bool {
        match self {
            Self::Deliver { message, .. } => message.source == inbox::DEPLOYMENTS,
            Self::Transit(_) | Self::Act(StackAction::CarryOn) => true,
            _ => false,
        }
    }
}

impl Order {
    pub fn new(root_id: &StackId, stack_id: &StackId, command: Command) -> Self {
        let (root_id, stack_id) = (root_id.clone(), stack_id.clone());
        let (id, (request, grant, provenance, steer)) =
            (OperationId::generate(), Default::default());
        Self { id, root_id, stack_id, request, grant, command, provenance, steer }
    }

    /// A user's order.
    pub fn by(caller: &Caller, stack: &StackRecord, command: Command) -> Self {
        let (request, provenance) = (caller.request.clone(), Provenance::of(caller));
        Self { request, provenance, ..Self::new(&stack.root_id, &stack.id, command) }
    }
}

/// `lapse` is why the stack can do no work of its own, if it cannot.
pub(super) async fn carry_out(
    root: &Context,
    order: Order,
    compiled: Option<Arc<Compiled>>,
    lapse: Option<&Error>,
) -> Result<()> {
    let Order { id, stack_id, request, grant, command, provenance, steer, .. } = order;
    let context = &Context::open(root.tree.clone(), &stack_id, root.services.clone()).await?;
    let stack = context.stack.record();
    let is_repeat =
        stack.operation.id == id || (request.is_some() && stack.operation.request == request);
    let launch = |goal, settings: &Settings| {
        let operation = Operation::new(id.clone(), goal, root.host().options.deadline(settings));
        let (request, provenance) = (request.clone(), provenance.clone());
        Launch {
            grant: grant.clone(),
            ..Launch::new(Operation { request, provenance, ..operation })
        }
    };
    if root.stack.record().transit.is_some() && !command.is_safe_in_transit() {
        return Err(Error::Moving(root.stack.record().name.clone()));
    }
    // Signals make events without any operation on the root stack.
    if matches!(
        command,
        Command::Resource { .. } | Command::Deliver { .. } | Command::Protect { .. }
    ) && !root.stack.record().status.is_in_progress()
    {
        drop_some_old_events(root).await?;
    }
    match command {
        Command::Resource { name, action } => {
            resource_actions::act(context, (&name, action), provenance.author, lapse)
        }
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
        Command::Protect { paths, is_lifted } => {
            protection::set(context, (paths, is_lifted), provenance.author).await
        }
        command if stack.parent().is_some() => {
            apart::carry_out((root, context), command, |goal| launch(goal, &stack.settings))
        }
        Command::Update(update) => {
            let launch = launch(Goal::Update { converge: update.converge }, &update.settings);
            defining::begin_update(context, Launch { compiled, ..launch }, *update, steer).await
        }
        Command::Act(StackAction::Restore(id)) => {
            let launch = launch(Goal::Restore { snapshot: id.as_str().into() }, &stack.settings);
            defining::begin_restore(context, launch, &id, steer).await
        }
        Command::SavePlan { plan, may_replace } => plans::store(context, *plan, may_replace).await,
        Command::DeletePlan(name) => plans::delete(context, &name).await,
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
        Command::Transit(leg) => {
            custody::take(context, leg, launch(Goal::Abandon, &stack.settings)).await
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
        StackAction::CarryOn | StackAction::Restore(_) => return Ok(()),
        StackAction::Delete if status == Action::Delete.in_progress() => return Ok(()),
        StackAction::Suspend if status == Action::Suspend.complete() => return Ok(()),
        StackAction::Resume if status == Action::Resume.complete() => return Ok(()),
        StackAction::Delete => Goal::Delete,
        StackAction::Check => Goal::Check,
        StackAction::Suspend => Goal::Suspend,
        StackAction::Resume => Goal::Resume,
        StackAction::Cancel { rollback } => {
            return cancel(context, rollback.then(|| launch(Goal::Rollback))).await;
        }
        StackAction::DeleteSnapshot(id) => return snapshot::begin_delete(context, &id).await,
    };
    begin(context, launch(goal), None, |_, _| Ok(())).await
}

/// Begins to forget a stack, if it is still as it was exported. From that write on, it takes no signal.
async fn begin_abandon(context: &Context, launch: Launch, exported_after: u64) -> Result<()> {
    check_all_is_exported(context).await?;
    let stack = context.stack.record().name.clone();
    begin(context, launch, None, |record, write| {
        if !context.tree.is_quiet() {
            let action =
                if record.operation.was_cancelled { record.status.action } else { Action::Signal };
            Err(Error::InProgress { stack, action })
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
pub(super) async fn check_all_is_exported(context: &Context) -> Result<()> {
    apart::check_is_whole(&context.stack.record())?;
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

/// Begins an operation on a root stack, if its status allows that. `files` are those of its new
/// definition, if it has one.
pub(super) async fn begin(
    context: &Context,
    launch: Launch,
    files: Option<&BTreeMap<String, String>>,
    more: impl FnOnce(&StackRecord, &mut Write<'_>) -> Result<()>,
) -> Result<()> {
    let (goal, grant) = (launch.operation.goal.clone(), launch.grant.clone());
    admit(&context.stack.record(), &goal)?;
    drop_old_events(context).await?;
    // No resource's name begins with a slash.
    let _history = context.stack.names.lock("/history").await;
    let incoming = launch.definition.as_ref().zip(files);
    let upkeep = match goal {
        Goal::Delete | Goal::Abandon => Upkeep::default(),
        _ => Upkeep::before(context, incoming.map(|((id, it), files)| (id, it, files))).await?,
    };
    operation::launch(context, launch, |(stack, write)| {
        admit(stack, &goal)?;
        if goal != Goal::Delete {
            apart::check_none_is_under_way(context)?;
        }
        check_grant(stack, grant.as_ref())?;
        more(stack, write)?;
        upkeep.write(&mut write.batch);
        Ok(())
    })
}

/// Refuses a grant that counts on a trust which another operation has since given up.
pub(super) fn check_grant(stack: &StackRecord, grant: Option<&Grant>) -> Result<()> {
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
        Goal::Delete | Goal::Abandon if !stack.protected.is_empty() => Err(protection::of(stack)),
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

async fn begin_snapshot(context: &Context, mut launch: Launch, name: Option<String>) -> Result<()> {
    let stack = context.stack.record();
    apart::check_is_whole(&stack)?;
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
        taken_in: Some((stack.revision().number, stack.epoch)),
    };
    launch.operation.taking = Some(snapshot.clone());
    begin(context, launch, None, |_, write| {
        write.batch.put(keys::definitions(&stack.id) + &snapshot.definition, &definition);
        snapshot::put(&stack.id, &snapshot, write);
        Ok(())
    })
    .await
}

async fn cancel(context: &Context, rollback: Option<Launch>) -> Result<()> {
    let stack = context.stack.record();
    if !stack.status.is_in_progress() {
        return Err(Error::NotSupported(format!(
            "Cancelling update when stack is {}",
            stack.status
        )));
    }
    let Some(Launch { operation, grant, .. }) = rollback else {
        return operation::cancel_all(context).await;
    };
    check_grant(&stack, grant.as_ref())?;
    operation::roll_back(context, operation)?;
    context.edit_stack(|record, write| {
        trusts::begin(record, grant.as_ref(), write);
        Ok(())
    })
}
