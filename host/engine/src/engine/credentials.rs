//! Gets from a caller the rights that their operation is to run with.

use std::time::Duration;

use cresset_cloud::{Error as CloudError, Session};
use cresset_store::{Batch, Lease};
use serde_json::Value;

use crate::caller::{Caller, Delegate};
use crate::error::{Error, Result};
use crate::ids::{DelegationId, StackId};
use crate::records::{Delegation, Grant, SpareTrust, StackRecord, keys};
use crate::state::{Host, trusts};
use crate::text::now;

/// How long a request goes on asking for a trust while Keystone is down. Its client is waiting.
const TRUST_PATIENCE_MS: u64 = 20_000;

/// What an order needs its caller's rights for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// It gives the stack a template, so the stack's own work is the caller's from now on.
    Define,
    /// It begins some other operation.
    Operate,
    /// It is not worth a trust of its own.
    Brief,
}

/// Whether a trust that the stack holds for the caller already will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reuse {
    Held,
    Nothing,
}

/// A grant on its way to its stack. No host revokes its new trust while this is held.
pub(super) struct Offer {
    pub grant: Grant,
    making: Option<Lease>,
}

impl Offer {
    /// Revokes the new trust, unless the stack has taken it.
    pub async fn close<T>(self, host: &Host, root: &StackId, caller: &Caller, result: &Result<T>) {
        let Self { grant, making } = self;
        // After such an error the order may yet be carried out. The upkeep sees to it.
        let is_open = matches!(result, Err(Error::Store(_) | Error::ShuttingDown));
        let is_made = making.is_some();
        drop(making);
        if let Some(trust) = grant.operation.filter(|_| is_made && !is_open) {
            trusts::revoke(host, keys::spare_trust(root, &trust.id), Some(&caller.session))
                .await
                .ok();
        }
    }
}

/// The best rights that a caller can give a root stack of their own project: a trust of theirs
/// that it has, a new trust, or else their token.
pub(super) async fn offer(
    host: &Host,
    caller: &Caller,
    root: &StackRecord,
    purpose: Purpose,
    reuse: Reuse,
) -> Result<Offer> {
    let Some(delegate) = host.delegate.as_deref() else {
        return Ok(Offer { grant: Grant::default(), making: None });
    };
    let asking = Asking { host, delegate, session: &caller.session, root };
    let is_author = root.delegations.of_stack().is_some_and(|it| asking.is_callers(it));
    let serves_stack = purpose == Purpose::Define || (is_author && purpose != Purpose::Brief);
    let of_trust = |trust: Delegation, making: Option<Lease>| {
        let stack = serves_stack.then(|| trust.id.clone());
        let grant =
            Grant { operation: Some(trust), is_new: making.is_some(), stack, warning: None };
        Ok(Offer { grant, making })
    };
    if reuse == Reuse::Held
        && let Some(trust) = asking.held_trust().await
    {
        return of_trust(trust, None);
    }
    let cause = match delegate.check(&caller.session) {
        Ok(()) if purpose == Purpose::Brief => String::new(),
        Ok(()) => match asking.new_trust_despite_outage(serves_stack).await? {
            Ok((trust, lease)) => return of_trust(trust, Some(lease)),
            // A token in its place would end, and the stack's alarms with it.
            Err(CloudError::Unreachable(cause)) if serves_stack => {
                return Err(Error::Cloud(format!("The stack could get no trust: {cause}")));
            }
            Err(error) => error.to_string(),
        },
        Err(cause) => cause,
    };
    // A local command's session is kept in memory, where it can renew itself. But it must not
    // leave its template to a trust with wider rights.
    let grant = match caller.local && root.delegations.of_stack().is_none() {
        true => Grant::default(),
        false => asking.token_grant(serves_stack, &cause).await?,
    };
    Ok(Offer { grant, making: None })
}

struct Asking<'a> {
    host: &'a Host,
    delegate: &'a dyn Delegate,
    session: &'a Session,
    root: &'a StackRecord,
}

impl Asking<'_> {
    fn delegation(&self, id: DelegationId, value: Value) -> Delegation {
        let identity = self.session.identity();
        let (user_id, credential) = (identity.user_id.clone(), identity.credential.clone());
        Delegation { id, user_id, credential, value, ..Delegation::default() }
    }

    fn is_callers(&self, delegation: &Delegation) -> bool {
        let identity = self.session.identity();
        delegation.user_id == identity.user_id && delegation.credential == identity.credential
    }

    /// Whether a trust works, and can do just what the caller can.
    async fn is_like_caller(&self, trust: &Delegation) -> Result<bool, CloudError> {
        let session = self.delegate.confirm(&trust.value).await?;
        let (own, theirs) = (self.session.identity(), session.identity());
        Ok(own.access_rules.is_none()
            && own.roles.iter().all(|role| theirs.roles.contains(role))
            && theirs.roles.iter().all(|role| own.roles.contains(role)))
    }

    async fn held_trust(&self) -> Option<Delegation> {
        for trust in self.root.delegations.0.iter().rev() {
            if !trust.is_token
                && self.is_callers(trust)
                && self.is_like_caller(trust).await == Ok(true)
            {
                return Some(trust.clone());
            }
        }
        None
    }

    async fn new_trust_despite_outage(
        &self,
        is_needed: bool,
    ) -> Result<Result<(Delegation, Lease), CloudError>> {
        let patience = TRUST_PATIENCE_MS.min(self.host.options.outage_patience_ms);
        let (give_up, mut pause) = (now() + patience, Duration::from_millis(500));
        loop {
            match self.new_trust().await? {
                Err(CloudError::Unreachable(_)) if is_needed && now() < give_up => {}
                made => return Ok(made),
            }
            let paused = self.host.lifetime.closing.run_until_cancelled(tokio::time::sleep(pause));
            paused.await.ok_or(Error::ShuttingDown)?;
            pause *= 2;
        }
    }

    /// Makes a trust, which is on record as spare from before it is asked for.
    async fn new_trust(&self) -> Result<Result<(Delegation, Lease), CloudError>> {
        let id = DelegationId::generate();
        let key = keys::spare_trust(&self.root.id, &id);
        let (lease, since) = (self.host.store.lease(&key).await?, now());
        let noting = |value: Option<Value>| {
            let (mut batch, user_id) = (Batch::new(), self.session.identity().user_id.clone());
            batch.put(&key, &SpareTrust { user_id, value, since, retry_at: 0 });
            batch
        };
        lease.submit(noting(None)).durable().await?;
        let value = match self.delegate.trust(self.session, &id).await {
            Ok(value) => value,
            Err(doubt @ CloudError::Unreachable(_)) => match self.delegate.find(&id).await {
                Ok(Some(value)) => value,
                // The record stays, so that the trust is found if it is made late.
                _ => return Ok(Err(doubt)),
            },
            Err(refusal) => {
                let mut batch = Batch::new();
                batch.delete(&key);
                lease.submit(batch);
                return Ok(Err(refusal));
            }
        };
        lease.submit(noting(Some(value.clone())));
        if let Err(error) = self.delegate.open(&value).await {
            drop(lease);
            trusts::revoke(self.host, key, Some(self.session)).await?;
            return Ok(Err(error));
        }
        Ok(Ok((self.delegation(id, value), lease)))
    }

    /// `cause` is why there is no trust.
    async fn token_grant(&self, serves_stack: bool, cause: &str) -> Result<Grant> {
        let value = self.delegate.token(self.session).await;
        let value = value.map_err(|error| Error::Cloud(error.to_string()))?;
        let token =
            Delegation { is_token: true, ..self.delegation(DelegationId::generate(), value) };
        let (mut stack, mut warning) = (None, None);
        if serves_stack {
            stack = self.trust_to_keep().await;
        }
        if serves_stack && stack.is_none() {
            stack = Some(token.id.clone());
            warning = Some(format!(
                "The stack has no trust, so its work and its alarms last only as long as the \
                 token of this request, until {:.0}: {cause}",
                self.session.expires_at()
            ));
        }
        Ok(Grant { operation: Some(token), is_new: true, stack, warning })
    }

    /// The stack's trust, if it lends the caller's template no rights that the caller lacks. An
    /// update by a job with an application credential then leaves the stack's alarms working.
    async fn trust_to_keep(&self) -> Option<DelegationId> {
        let trust = self.root.delegations.of_stack();
        let trust =
            trust.filter(|it| !it.is_token && it.user_id == self.session.identity().user_id)?;
        let is_kept = match self.is_like_caller(trust).await {
            Ok(is_alike) => is_alike,
            Err(CloudError::Unreachable(_)) => self.is_callers(trust),
            Err(_) => false,
        };
        is_kept.then(|| trust.id.clone())
    }
}
