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

use super::commands::{self, Command, Order};
use crate::error::{Entity, Error, Result};
use crate::ids::StackId;
use crate::records::{Location, StackRecord, keys};
use crate::state::{Compiled, Context, Courier, Host, Incarnation, Services, Tree};
use crate::{operation, snapshot};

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
    /// The lease is new, and the last holder left work unfinished.
    pub is_interrupted: bool,
}

/// Takes a root stack's lease, unless this host has it. None while another has it.
pub(super) async fn own(host: &Arc<Host>, root_id: &StackId) -> Result<Option<Owned>> {
    if host.lifetime.closing.is_cancelled() {
        return Err(Error::ShuttingDown);
    }
    let _admission = host.leases.admissions.lock(root_id).await;
    if let Some(tree) = host.leases.trees.get(root_id) {
        return Ok(tree.check().is_ok().then_some(Owned { tree, is_interrupted: false }));
    }
    let lease = match host.store.lease(root_id).await {
        Err(cresset_store::Error::Held { .. }) => return Ok(None),
        lease => lease?,
    };
    let is_interrupted = host.store.get::<()>(&keys::active(root_id)).await?.is_some();
    let tree = Tree::leased(host, root_id, lease).await?;
    host.leases.interruptions.lock().remove(root_id);
    Ok(Some(Owned { tree: host.leases.trees.get_or(root_id, || tree), is_interrupted }))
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
    let (root_id, stack_id) = (location.root_id.clone(), location.stack_id.clone());
    dispatch(
        host,
        Order::new(&root_id, &stack_id, Command::Deliver { location, message }),
        None,
        None,
    )
    .await
}

/// Has an order carried out, and on disk. `session` is the one that its work is to use.
pub(super) fn dispatch(
    host: &Arc<Host>,
    order: Order,
    session: Option<Session>,
    compiled: Option<Arc<Compiled>>,
) -> BoxFuture<'static, Result<()>> {
    // A task of its own, so that a client that hangs up cannot stop it half way.
    let task = host.lifetime.tasks.spawn(route(host.clone(), order, session, compiled));
    Box::pin(async { task.await.map_err(|error| Error::Internal(error.to_string()))? })
}

async fn route(
    host: Arc<Host>,
    order: Order,
    session: Option<Session>,
    compiled: Option<Arc<Compiled>>,
) -> Result<()> {
    let root_id = order.root_id.clone();
    let (began, mut is_mailed, mut pause) = (Instant::now(), false, Duration::from_millis(1));
    loop {
        let owned = own(&host, &root_id).await?;
        if is_mailed {
            let is_last_look = owned.is_some() || began.elapsed() > PATIENCE;
            if let Some(answer) = collect(&host, &order, is_last_look).await.transpose() {
                owned.filter(|owned| owned.is_interrupted).inspect(|owned| owned.tree.set_aside());
                return answer?;
            }
        }
        if let Some(owned) = owned {
            return execute(owned, order, session, compiled).await;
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
    Owned { tree, is_interrupted }: Owned,
    order: Order,
    session: Option<Session>,
    compiled: Option<Arc<Compiled>>,
) -> Result<()> {
    let root = match root_context(&tree, &order, session).await {
        Ok(root) => root,
        Err(error) => {
            if is_interrupted && !matches!(error, Error::NotFound { .. }) {
                tree.set_aside();
            }
            return Err(error);
        }
    };
    let can_work = root.services.session().is_ok();
    if !can_work {
        // Work would only fail. What is stored waits for a caller or a delegation.
        tree.set_aside();
    }
    let result = commands::carry_out(&root, order, compiled).await;
    if is_interrupted && can_work {
        revive(&root).await.inspect_err(|error| tree.interrupt(error))?;
    }
    result?;
    tree.sync().await
}

/// The root stack's context, with the best session there is for an order.
async fn root_context(
    tree: &Arc<Tree>,
    order: &Order,
    session: Option<Session>,
) -> Result<Context> {
    let stack =
        tree.stack(&tree.root_id).await?.ok_or_else(|| Entity::Stack.missing(&tree.root_id))?;
    let record = stack.record();
    let current =
        tree.services.lock().clone().and_then(|services| services.session().ok().cloned());
    let session = match (session, &order.delegation, &tree.host.delegate) {
        (Some(session), ..) => Some(session),
        (None, Some(new), Some(delegate)) => delegate.open(&new.value).await.ok().or(current),
        _ if current.is_some() => current,
        _ => unattended_session(&tree.host, &record).await,
    };
    let services = Services::new(&tree.host, &record.tenant, session);
    *tree.services.lock() = Some(services.clone());
    Ok(Context::new(tree.clone(), stack, services))
}

/// A session for work on a root stack that no caller is behind.
pub(super) async fn unattended_session(host: &Host, root: &StackRecord) -> Option<Session> {
    if let Some((delegate, delegation)) = host.delegate.as_ref().zip(root.delegations.last()) {
        match delegate.open(&delegation.value).await {
            Ok(session) => return Some(session),
            Err(cause) => tracing::warn!(stack = %root.id, cause, "cannot act for a stack's user"),
        }
    }
    host.leases.sessions.lock().get(&root.tenant).cloned()
}

/// Starts again all that an earlier host left unfinished in a tree.
async fn revive(root: &Context) -> Result<()> {
    snapshot::all(root).await?.into_iter().for_each(|it| snapshot::carry_on(root, it));
    let mut pending = vec![root.clone()];
    while let Some(context) = pending.pop() {
        for incarnation in context.stack.incarnations() {
            let record = incarnation.record();
            pending.extend(context.child(&record).await?);
            if record.life.running().is_some() || !record.inbox.is_empty() {
                operation::signals::work_off(&context, &incarnation);
            }
        }
        operation::refresh_in_background(&context);
        operation::carry_on(&context);
    }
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
    let owned = Owned { tree: tree.clone(), is_interrupted: false };
    let answer = execute(owned, order, None, None).await;
    tree.write(|write| {
        write.batch.delete(key);
        write.batch.put(keys::replies(&tree.root_id) + order_id, &answer);
    });
    tree.sync().await
}
