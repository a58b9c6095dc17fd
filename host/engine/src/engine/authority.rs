//! Chooses the session that each piece of work runs on, on the host that holds the stack.

use cresset_cloud::{Error as CloudError, Session};

use super::commands::{Command, Order};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::records::{Delegation, Grant, StackRecord};
use crate::requests::StackAction;
use crate::state::{Host, Tree, inbox};

/// Keeps the session of a caller who can change their project, for work that has no other.
pub(super) fn remember(host: &Host, caller: &Caller) {
    let sessions =
        if caller.local { &host.leases.local_sessions } else { &host.leases.user_sessions };
    if !caller.reader {
        sessions.lock().insert(caller.tenant(), caller.session.clone());
    }
}

async fn open(host: &Host, root: &StackRecord, delegation: Option<&Delegation>) -> Result<Session> {
    let lapsed = |cause: &str| {
        Error::Lapsed(format!(
            "Stack {} has no credentials to act with: {cause}. An update gives it new ones.",
            root.name
        ))
    };
    let Some((delegate, delegation)) = host.delegate.as_ref().zip(delegation) else {
        let session = host.leases.local_sessions.lock().get(&root.tenant).cloned();
        return session.ok_or_else(|| lapsed("it has neither a trust nor a token"));
    };
    delegate.open(&delegation.value).await.map_err(|error| match error {
        CloudError::Unreachable(cause) | CloudError::Protocol(cause) => Error::Cloud(cause),
        CloudError::Refused(cause) | CloudError::Config(cause) => lapsed(&cause),
    })
}

/// The session for a root stack's own work: its signals and its checks.
pub(super) async fn of_stack(host: &Host, root: &StackRecord) -> Result<Session> {
    open(host, root, root.delegations.of_stack()).await
}

/// The session for what a guest asks, which the operation under way may be waiting for.
pub(super) async fn for_guest(host: &Host, root: &StackRecord) -> Result<Session> {
    match of_stack(host, root).await {
        Err(_) if root.status.is_in_progress() => {
            open(host, root, root.delegations.of_operation()).await
        }
        session => session,
    }
}

/// The session that a grant stands for. None if it is a local command's, on another host.
pub(super) async fn of_grant(
    host: &Host,
    grant: &Grant,
    caller: Option<&Caller>,
) -> Result<Option<Session>> {
    let is_stored = |it: &&Delegation| !it.is_token || caller.is_none();
    let Some(delegation) = grant.operation.as_ref().filter(is_stored) else {
        return Ok(caller.map(|caller| caller.session.clone()));
    };
    let opened = match &host.delegate {
        Some(delegate) => delegate.open(&delegation.value).await.map_err(|error| error.to_string()),
        None => Err("a local command is at work on it".to_owned()),
    };
    let outdated = |cause| Error::Outdated(format!("The stack cannot act for you now: {cause}"));
    let session = opened.map_err(outdated)?;
    let user = caller
        .map(|it| &it.session)
        .filter(|it| it.identity().user_id == session.identity().user_id);
    Ok(Some(user.map_or_else(|| session.clone(), |user| session.begun_by(user))))
}

/// What an order is carried out with.
pub(super) struct Means {
    pub session: Option<Session>,
    /// Why the stack can do no work of its own, if it cannot.
    pub lapse: Option<Error>,
}

pub(super) async fn of_order(
    tree: &Tree,
    root: &StackRecord,
    order: &Order,
    caller: Option<&Caller>,
) -> Result<Means> {
    let host = &tree.host;
    if let Some(grant) = &order.grant
        && let Some(session) = of_grant(host, grant, caller).await?
    {
        return Ok(Means { session: Some(session), lapse: None });
    }
    let lapse = match or_members(of_stack(host, root).await, caller) {
        Ok(session) => return Ok(Means { session: Some(session), lapse: None }),
        Err(lapse) => lapse,
    };
    let under_way = tree.services.lock().clone().filter(|_| root.status.is_in_progress());
    let under_way = under_way.and_then(|services| services.session().ok().cloned());
    let session = match &order.command {
        Command::Act(StackAction::Check) => match caller {
            Some(reader) => Some(reader.session.clone()),
            None => return Err(lapse),
        },
        Command::Deliver { message, .. } if message.source == inbox::DEPLOYMENTS => {
            under_way.or_else(|| host.leases.user_sessions.lock().get(&root.tenant).cloned())
        }
        command if command.purpose().is_some() && under_way.is_none() => return Err(lapse),
        _ => under_way,
    };
    Ok(Means { session, lapse: Some(lapse) })
}

/// The sessions with which a tree's unfinished work is carried on.
pub(super) struct Resumption {
    pub operation: Session,
    pub stack: Session,
}

/// An operation whose own rights have lapsed waits for a member. It never goes on with the
/// stack's, which may be wider.
pub(super) async fn resumption(
    host: &Host,
    root: &StackRecord,
    caller: Option<&Caller>,
) -> Result<Resumption> {
    let operation = or_members(open(host, root, root.delegations.of_operation()).await, caller);
    let stack = or_members(of_stack(host, root).await, caller);
    let operation = match operation {
        Err(_) if !root.status.is_in_progress() => stack.clone()?,
        operation => operation?,
    };
    Ok(Resumption { stack: stack.unwrap_or_else(|_| operation.clone()), operation })
}

fn or_members(session: Result<Session>, caller: Option<&Caller>) -> Result<Session> {
    let member = caller.filter(|caller| !caller.reader);
    session.or_else(|error| member.map(|member| member.session.clone()).ok_or(error))
}
