//! What a server does unasked: carrying on interrupted stacks, revoking trusts, pruning, and
//! reporting itself.

use std::fmt::Display;
use std::time::Duration;

use cresset_engine::Stalled;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

use crate::app::App;
use crate::config::NotificationConfig;
use crate::observe::Presence;

/// This bounds how long a stack lies idle once its last host's lease has run out.
const CARRY_ON_INTERVAL: Duration = Duration::from_secs(3);
const REVOKE_INTERVAL: Duration = Duration::from_secs(3);
const FORGET_INTERVAL: Duration = Duration::from_secs(30);
const PRUNE_INTERVAL: Duration = Duration::from_secs(3600);

/// Runs until the host shuts down.
pub(crate) async fn run(app: App) {
    let (presence, stalled) = (Presence::new(), Mutex::default());
    tokio::join!(
        every(&app, CARRY_ON_INTERVAL, "carry on stacks", || carry_on(&app, &stalled)),
        every(&app, REVOKE_INTERVAL, "revoke trusts", || app.engine().give_up_credentials()),
        every(&app, FORGET_INTERVAL, "free memory", || forget_idle(&app)),
        every(&app, PRUNE_INTERVAL, "prune deleted stacks", || prune(&app)),
        every(&app, PRUNE_INTERVAL, "remove old built-in plugins", || remove_builtins(&app)),
        every(&app, PRUNE_INTERVAL, "drop old notifications", || drop_notices(&app)),
        every(&app, Presence::INTERVAL, "report this host", || presence.report(app.store())),
    );
    presence.withdraw(app.store());
}

/// A chore that has begun is finished: only the pauses are cut short.
async fn every<F, E>(app: &App, interval: Duration, what: &str, chore: impl Fn() -> F)
where
    F: Future<Output = Result<(), E>>,
    E: Display,
{
    let closing = app.connections().closing();
    while !closing.is_cancelled() {
        if let Err(error) = chore().await
            && !closing.is_cancelled()
        {
            tracing::warn!(%error, "could not {what}");
        }
        closing.run_until_cancelled(tokio::time::sleep(interval)).await;
    }
}

async fn carry_on(app: &App, stalled: &Mutex<Stalled>) -> Result<(), cresset_engine::Error> {
    let stacks = app.engine().carry_on_all(&mut *stalled.lock().await).await?;
    if stacks > 0 {
        tracing::info!(stacks, "carrying on interrupted stacks");
    }
    Ok(())
}

async fn forget_idle(app: &App) -> Result<(), tokio::task::JoinError> {
    let engine = app.engine().clone();
    tokio::task::spawn_blocking(move || engine.forget_idle()).await
}

async fn prune(app: &App) -> Result<(), cresset_engine::Error> {
    let kept = SignedDuration::from_hours(24 * i64::from(app.config().stacks.keep_deleted_days));
    let stacks = app.engine().prune(Timestamp::now() - kept).await?;
    if stacks > 0 {
        tracing::info!(stacks, "pruned deleted stacks");
    }
    Ok(())
}

/// Also those of a receiver that is no longer configured.
async fn drop_notices(app: &App) -> Result<(), cresset_engine::Error> {
    let hours = app.config().notifications.keep_hours.max(1);
    let before = Timestamp::now() - SignedDuration::from_hours(hours.into());
    for receiver in [NotificationConfig::BUS, NotificationConfig::WEBHOOK] {
        if let count @ 1.. = app.engine().drop_notices(receiver, before).await? {
            tracing::warn!(receiver, count, "dropped notifications that could not be delivered");
        }
    }
    Ok(())
}

async fn remove_builtins(app: &App) -> Result<(), cresset_store::Error> {
    let (store, current) = (app.store(), app.engine().registry().builtin_digests());
    let unpinned = |digests| cresset_engine::unpinned(store, digests);
    let components = cresset_sandbox::remove_old_builtins(store, &current, unpinned).await?;
    if components > 0 {
        tracing::info!(components, "removed old built-in plugins");
    }
    Ok(())
}
