//! Sees to it that each trust is revoked once nothing needs it.
//!
//! From before a trust is asked for until it is revoked, the store has it in one of two places:
//! in its stack's record, or as a [`SpareTrust`]. One write moves it from either to the other,
//! so no crash loses one. Any host revokes a spare trust whose lease is free.

use std::time::Duration;

use cresset_cloud::Session;
use cresset_store::{Batch, Scan};
use futures::{StreamExt as _, TryStreamExt as _, stream};

use super::{Context, Host, Write};
use crate::caller::Delegate;
use crate::error::{Error, Result};
use crate::records::{Delegation, Grant, SpareTrust, StackRecord, keys};
use crate::status::State;
use crate::text::now;

const REVOKED_AT_ONCE: usize = 8;

/// How long one attempt may hold up the end of an operation.
const PATIENCE: Duration = Duration::from_secs(20);

/// How long a trust that was asked for, with no answer, is looked for. No request lives as long.
const SEARCH_MS: u64 = 15 * 60_000;

/// The pause before another attempt is a quarter of the time so far, within these bounds.
const PAUSES_MS: (u64, u64) = (2_000, 3_600_000);

/// Gives a root stack the rights of the operation that it has just begun.
pub fn begin(record: &mut StackRecord, grant: Option<&Grant>, write: &mut Write<'_>) {
    record.delegations.begin(grant);
    let Some(grant) = grant else { return };
    if let Some(trust) = grant.operation.as_ref().filter(|it| grant.is_new && !it.is_token) {
        write.batch.delete(keys::spare_trust(&record.id, &trust.id));
    }
    if let Some(reason) = grant.warning.clone() {
        write.stack_event(&StackRecord { reason, ..record.clone() });
    }
}

/// Takes from a root stack the delegations that it does not need at rest: all, if it is deleted.
pub fn release(record: &mut StackRecord, batch: &mut Batch) {
    let is_deleted = record.deleted_at.is_some();
    let released = record.delegations.0.extract_if(.., |it| is_deleted || !it.serves_stack);
    for Delegation { id, user_id, value, .. } in released.filter(|it| !it.is_token) {
        let spare = SpareTrust { user_id, value: Some(value), since: now(), retry_at: 0 };
        batch.put(keys::spare_trust(&record.id, &id), &spare);
    }
}

/// Revokes the trusts that a tree no longer needs. After a failure they are kept, since the
/// cloud may still be using their tokens for what was begun.
pub async fn tidy(context: &Context) -> Result<()> {
    let Some(root) = context.tree.loaded(&context.tree.root_id) else { return Ok(()) };
    let is_due = |record: &StackRecord| {
        record.delegations.has_others()
            && record.status.state == State::Complete
            && context.tree.is_quiet()
            && context.tree.awaiting_twins.lock().is_empty()
    };
    let releasing = |record: &mut StackRecord, write: &mut Write<'_>| {
        is_due(record).then(|| release(record, &mut write.batch)).ok_or(())
    };
    let record = root.record();
    let has_released = is_due(&record) && context.with(root).edit_stack(releasing).is_ok();
    if context.host().delegate.is_some() && (has_released || record.deleted_at.is_some()) {
        context.tree.sync().await?;
        let session = context.services.session().ok();
        revoke(context.host(), keys::spare_trusts(&record.id), session).await?;
    }
    Ok(())
}

/// Tries to revoke the spare trusts below a key that are due. `session` is any that is at hand.
pub async fn revoke(host: &Host, prefix: String, session: Option<&Session>) -> Result<()> {
    let Some(delegate) = &host.delegate else { return Ok(()) };
    let mut all: Vec<(String, SpareTrust)> = host.store.scan(Scan::prefix(prefix)).await?;
    all.retain(|(_, spare)| spare.retry_at <= now());
    let each = |(key, _)| revoke_one(host, &**delegate, key, session);
    let attempts = Vec::from_iter(all.into_iter().map(each));
    stream::iter(attempts).buffer_unordered(REVOKED_AT_ONCE).try_collect().await
}

async fn revoke_one(
    host: &Host,
    delegate: &dyn Delegate,
    key: String,
    session: Option<&Session>,
) -> Result<()> {
    let lease = match host.store.lease(&key).await {
        Err(cresset_store::Error::Held { .. }) => return Ok(()),
        lease => lease?,
    };
    let Some(mut spare) = host.store.get::<SpareTrust>(&key).await? else { return Ok(()) };
    // A power cut must not give a stack back a trust that has been revoked.
    lease.submit(Batch::new()).durable().await?;
    let marker = keys::last_part(&key);
    let attempt = tokio::time::timeout(PATIENCE, attempt(delegate, marker, &spare, session));
    let outcome =
        host.lifetime.closing.run_until_cancelled(attempt).await.ok_or(Error::ShuttingDown)?;
    let outcome = outcome.map_err(|_| "the identity service does not answer".to_owned());
    let is_over =
        outcome.and_then(|it| it.map_err(|error| error.to_string())).unwrap_or_else(|cause| {
            tracing::warn!(user = spare.user_id, marker, cause, "could not revoke a trust yet");
            false
        });
    let mut batch = Batch::new();
    if is_over {
        batch.delete(key);
    } else {
        let pause = now().saturating_sub(spare.since) / 4;
        spare.retry_at = now() + pause.clamp(PAUSES_MS.0, PAUSES_MS.1);
        batch.put(key, &spare);
    }
    Ok(lease.submit(batch).applied().await?)
}

/// Whether the trust is now known not to exist.
async fn attempt(
    delegate: &dyn Delegate,
    marker: &str,
    spare: &SpareTrust,
    session: Option<&Session>,
) -> Result<bool, cresset_cloud::Error> {
    let trust = match &spare.value {
        Some(trust) => Some(trust.clone()),
        None => delegate.find(marker).await?,
    };
    let Some(trust) = trust else { return Ok(now() > spare.since + SEARCH_MS) };
    let user = session.filter(|session| session.identity().user_id == spare.user_id);
    delegate.revoke(&trust, user).await.map(|()| true)
}
