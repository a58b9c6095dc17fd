//! Gets an order to the host that holds its root stack's lease. That is this host if
//! the lease is free. If another has it, the order goes through the store as mail.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use cresset_cloud::Session;
use cresset_contract::Message;
use cresset_store::Batch;
use futures::future::BoxFuture;
use tokio::sync::broadcast::error::RecvError;

use super::authority::{self, Means, Resumption};
use super::commands::{self, Command, Order};
use crate::caller::Caller;
use crate::error::{Entity, Error, Result};
use crate::ids::StackId;
use crate::locks::Held;
use crate::records::{Event, Location, StackRecord, keys};
use crate::requests::StackAction;
use crate::state::{Compiled, Context, Courier, Host, Incarnation, Services, Stack, Tree, trusts};
use crate::{operation, snapshot, task};

/// The topic on which hosts hear of mail. The payload is `ROOT/ORDER`, by their ids.
/// A sender repeats it until it has an answer, and mail is read only upon it, so what
/// a dead sender left is never carried out behind later orders.
const MAIL: &str = "mail";

/// A lease that this host has just let go of is free again well within this.
const BEFORE_MAILING: Duration = Duration::from_millis(25);

/// Longer than a dead host's lease lasts.
const PATIENCE: Duration = Duration::from_secs(300);

/// A root stack's tree under this host's lease.
pub(super) struct Owned {
    pub tree: Arc<Tree>,
    /// Present if the lease is new, and the last holder left work unfinished. It keeps other
    /// orders out until that has been started again, each part with its own rights.
    pub reviving: Option<Held>,
}

/// Takes a root stack's lease, unless this host has it. None while another has it.
pub(super) async fn own(host: &Arc<Host>, root_id: &StackId) -> Result<Option<Owned>> {
    if host.lifetime.closing.is_cancelled() {
        return Err(Error::ShuttingDown);
    }
    let admission = host.leases.admissions.lock(root_id).await;
    if let Some(tree) = host.leases.trees.get(root_id) {
        return Ok(tree.check().is_ok().then_some(Owned { tree, reviving: None }));
    }
    let lease = match host.store.lease(root_id).await {
        Err(cresset_store::Error::Held { .. }) => return Ok(None),
        lease => lease?,
    };
    let is_interrupted = host.store.get::<()>(&keys::active(root_id)).await?.is_some();
    let tree = Tree::leased(host, root_id, lease, is_interrupted).await?;
    host.leases.interruptions.lock().remove(root_id);
    let tree = host.leases.trees.get_or(root_id, || tree);
    Ok(Some(Owned { tree, reviving: is_interrupted.then_some(admission) }))
}

/// The engine's side of the [`Courier`] port.
pub(super) struct Post;

#[async_trait]
impl Courier for Post {
    async fn deliver(&self, host: &Arc<Host>, to: Location, message: Message) -> Result<()> {
        deliver(host, to, message).await
    }

    fn wake(&self, context: &Context, incarnation: &Arc<Incarnation>) {
        operation::signals::work_off(context, incarnation);
    }
}

/// Puts a message in an incarnation's inbox, wherever its stack is held.
pub(super) async fn deliver(host: &Arc<Host>, location: Location, message: Message) -> Result<()> {
    let send = |location: Location| {
        let (root_id, stack_id) = (location.root_id.clone(), location.stack_id.clone());
        let command = Command::Deliver { location, message: message.clone() };
        dispatch(host, Order::new(&root_id, &stack_id, command), None, None)
    };
    let sent = send(location.clone()).await;
    if matches!(sent, Err(Error::NotFound { .. }))
        && let Some(moved) = host.store.get(&keys::forwarding(&location.resource_id)).await?
    {
        return send(moved).await;
    }
    sent
}

/// Has an order carried out, and on disk. `caller` is who asks, if they are a user
/// of the stack's own project.
pub(super) fn dispatch(
    host: &Arc<Host>,
    order: Order,
    caller: Option<Caller>,
    compiled: Option<Arc<Compiled>>,
) -> BoxFuture<'static, Result<()>> {
    let account = caller.as_ref().map(|caller| host.projects.account(&caller.tenant()));
    let work = route(host.clone(), order, caller, compiled);
    // A task of its own, so that a client that hangs up cannot stop it half way.
    let task = match account {
        Some(account) => host.lifetime.tasks.spawn(account.pace(work)),
        None => host.lifetime.tasks.spawn(work),
    };
    Box::pin(async { task.await.map_err(|error| Error::Internal(error.to_string()))? })
}

async fn route(
    host: Arc<Host>,
    order: Order,
    caller: Option<Caller>,
    compiled: Option<Arc<Compiled>>,
) -> Result<()> {
    let root_id = order.root_id.clone();
    let (began, mut is_mailed, mut pause) = (Instant::now(), false, Duration::from_millis(1));
    loop {
        let owned = own(&host, &root_id).await?;
        if is_mailed {
            let is_last_look = owned.is_some() || began.elapsed() > PATIENCE;
            if let Some(answer) = collect(&host, &order, is_last_look).await.transpose() {
                owned.filter(|it| it.reviving.is_some()).inspect(|it| it.tree.set_aside());
                return answer?;
            }
        }
        if let Some(owned) = owned {
            return execute(owned, order, caller.as_ref(), compiled).await;
        }
        if began.elapsed() > PATIENCE {
            return Err(Error::Store(format!(
                "the host that holds stack {root_id} does not answer"
            )));
        }
        if began.elapsed() > BEFORE_MAILING && host.leases.trees.get(&root_id).is_none() {
            if !std::mem::replace(&mut is_mailed, true) {
                let mut batch = Batch::new();
                batch.put(keys::mail(&root_id) + &order.id, &order);
                host.store.submit(batch).applied().await?;
            }
            host.store.notify(MAIL, &format!("{root_id}/{}", order.id));
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(250));
    }
}

/// The answer to a mailed order, if there is one. With it, or at the last look, the mail goes.
async fn collect(host: &Host, order: &Order, is_last_look: bool) -> Result<Option<Result<()>>> {
    let reply = keys::replies(&order.root_id) + &order.id;
    let answer: Option<Result<()>> = host.store.get(&reply).await?;
    if answer.is_some() || is_last_look {
        let mut batch = Batch::new();
        batch.delete(reply);
        batch.delete(keys::mail(&order.root_id) + &order.id);
        host.store.submit(batch).applied().await?;
    }
    Ok(answer)
}

pub(super) async fn execute(
    Owned { tree, reviving }: Owned,
    order: Order,
    caller: Option<&Caller>,
    compiled: Option<Arc<Compiled>>,
) -> Result<()> {
    let is_interrupted = reviving.is_some();
    let (root, lapse) = match root_context(&tree, &order, caller, is_interrupted).await {
        Ok(found) => found,
        Err(error) => {
            if is_interrupted && !matches!(error, Error::NotFound { .. }) {
                tree.set_aside();
            }
            return Err(error);
        }
    };
    let (before, is_granted) = (root.stack.record().operation.id.clone(), order.grant.is_some());
    let result = commands::carry_out(&root, order, compiled, lapse.as_ref()).await;
    if is_granted && result.is_ok() && root.stack.record().operation.id != before {
        *tree.services.lock() = Some(root.services.clone());
    }
    if is_interrupted && tree.check().is_ok() {
        match authority::resumption(&tree.host, &root.stack.record(), caller).await {
            Ok(sessions) => {
                revive(&root, sessions).await.inspect_err(|error| tree.interrupt(error))?;
            }
            Err(_) => tree.set_aside(),
        }
    }
    drop(reviving);
    result?;
    tree.sync().await
}

/// The root stack's context for an order, and why the stack can do no work of its own, if so.
async fn root_context(
    tree: &Arc<Tree>,
    order: &Order,
    caller: Option<&Caller>,
    is_interrupted: bool,
) -> Result<(Context, Option<Error>)> {
    let stack =
        tree.stack(&tree.root_id).await?.ok_or_else(|| Entity::Stack.missing(&tree.root_id))?;
    let record = stack.record();
    let Means { mut session, mut lapse } =
        authority::of_order(tree, &record, order, caller).await?;
    if is_interrupted && order.command.purpose().is_none() {
        match authority::resumption(&tree.host, &record, caller).await {
            Ok(sessions) => session = session.or(Some(sessions.stack)),
            Err(error) if matches!(order.command, Command::Act(StackAction::Check)) => {
                return Err(error);
            }
            Err(error) => {
                // Work would only fail. What is stored waits for a member, or for the cloud.
                report_stall(tree, &record, &error).await?;
                tree.set_aside();
                lapse = Some(error);
            }
        }
    }
    Ok((context_with(tree, stack, session), lapse))
}

/// Says why a stack's work has stopped, and in an event if only a user can mend it.
async fn report_stall(tree: &Tree, root: &StackRecord, error: &Error) -> Result<()> {
    tracing::warn!(stack = %root.id, %error, "cannot carry on a stack");
    let reason = format!("Its work has stopped until a member carries it on. {error}");
    let last: Option<Event> =
        tree.host.store.get(&keys::event(&root.id, tree.last_event())).await?;
    if matches!(error, Error::Lapsed(_))
        && root.delegations.of_operation().is_some()
        && last.is_none_or(|event| event.reason != reason)
    {
        tree.write(|write| write.stack_event(&StackRecord { reason, ..root.clone() }));
    }
    Ok(())
}

pub(super) fn context_with(
    tree: &Arc<Tree>,
    stack: Arc<Stack>,
    session: Option<Session>,
) -> Context {
    let services = Services::for_operation(&tree.host, &stack.record().tenant, session);
    tree.account.get_or_init(|| services.account.clone());
    Context::new(tree.clone(), stack, services)
}

/// Starts again all that an earlier host left unfinished in a tree.
async fn revive(root: &Context, sessions: Resumption) -> Result<()> {
    let [for_operation, for_stack] = [sessions.operation, sessions.stack]
        .map(|session| context_with(&root.tree, root.stack.clone(), Some(session)));
    root.tree.services.lock().get_or_insert_with(|| for_operation.services.clone());
    snapshot::all(root).await?.into_iter().for_each(|it| snapshot::carry_on(&for_stack, it));
    let mut pending = vec![root.stack.clone()];
    while let Some(stack) = pending.pop() {
        let context = |is_of_operation: bool| match is_of_operation {
            true => for_operation.with(stack.clone()),
            false => for_stack.with(stack.clone()),
        };
        for incarnation in stack.incarnations() {
            let record = incarnation.record();
            pending.extend(root.child(&record).await?.map(|child| child.stack));
            task::watch_for_twins(&for_operation.with(stack.clone()), &incarnation);
            let running = record.life.running();
            if running.is_some() || !record.inbox.is_empty() {
                let context = context(running.is_some_and(|it| it.cause.origin.is_some()));
                operation::signals::work_off(&context, &incarnation);
            }
        }
        operation::refresh_in_background(&context(false));
        operation::carry_on(&context(stack.record().operation.origin.is_some()));
    }
    root.tree.spawn(async move { Ok(trusts::tidy(&for_stack).await?) });
    Ok(())
}

/// Carries out, for as long as the engine lives, what other hosts mail to this one.
pub(super) fn answer_mail(host: &Arc<Host>) {
    let (mut notices, closing) = (host.store.subscribe(MAIL), host.lifetime.closing.clone());
    let host = Arc::downgrade(host);
    tokio::spawn(closing.run_until_cancelled_owned(async move {
        loop {
            let notice = match notices.recv().await {
                Ok(notice) => notice,
                Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            let Some(host) = host.upgrade() else { return };
            let Some((root_id, order_id)) = notice.split_once('/') else { continue };
            if let Some(tree) = host.leases.trees.get(root_id).filter(|tree| tree.check().is_ok()) {
                let order_id = order_id.to_owned();
                tree.clone().spawn(async move { Ok(read_mail(&tree, &order_id).await?) });
            }
        }
    }));
}

async fn read_mail(tree: &Arc<Tree>, order_id: &str) -> Result<()> {
    let key = keys::mail(&tree.root_id) + order_id;
    let _one_reader = tree.host.leases.admissions.lock(&key).await;
    let Some(order) = tree.host.store.get(&key).await? else { return Ok(()) };
    drop(tree.host.leases.admissions.lock(&tree.root_id).await);
    if tree.check().is_err() {
        // It was set aside while it was being revived, so the sender is about to get the lease.
        return Ok(());
    }
    let owned = Owned { tree: tree.clone(), reviving: None };
    let answer = execute(owned, order, None, None).await;
    tree.write(|write| {
        write.batch.delete(key);
        write.batch.put(keys::replies(&tree.root_id) + order_id, &answer);
    });
    tree.sync().await
}
