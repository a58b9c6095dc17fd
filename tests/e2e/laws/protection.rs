//! The law of protection.

use anyhow::{Result, bail};
use cresset_contract::Change;
use cresset_engine::{Error, Planned, ResourceView, StackAction, StackUpdate, Step};

use super::law::Law;
use super::venue::Stage;
use crate::reliability::host::Order;

/// Protects a resource before an update. If the update's plan harms it, the update must be
/// refused, and the protection is lifted. Otherwise it stays, and must not be in the update's way.
pub async fn put_to_the_test(
    stage: &mut Stage,
    resource: &ResourceView,
    update: &StackUpdate,
) -> Result<()> {
    let host = stage.host_mut();
    let (stack, path) = (
        host.stack().await?,
        [&resource.path[..], std::slice::from_ref(&resource.name)].concat().join("/"),
    );
    let Ok(preview) = host.engine.preview_update(&host.caller, &stack, update.clone()).await else {
        return Ok(());
    };
    let steps = Vec::from_iter(
        Planned::flatten(&preview.resources).into_iter().filter(|it| it.path() == path),
    );
    let is_mild =
        |it: &&Planned| matches!(it.step, Step::Change(Change::Unchanged | Change::InPlace));
    let is_harmed = steps.iter().any(|it| it.loses_data && !resource.status.is_failed());
    // What has failed may be gone, and a leftover or a taken-over object is no loss.
    if steps.is_empty() || !(is_harmed || steps.iter().all(is_mild)) || stack.status.is_failed() {
        return Ok(());
    }
    host.caller.request = None;
    host.engine.protect(&host.caller, &stack, vec![path.clone()]).await?;
    let events = host.events().await?.len();
    host.saboteur.take_writes();
    let harmful = is_harmed.then(|| Order::Apply(Box::new(update.clone())));
    for order in harmful.into_iter().chain([Order::Act(StackAction::Delete)]) {
        let answer = host.give(&order).await?;
        let is_touched =
            host.events().await?.len() != events || !host.saboteur.take_writes().is_empty();
        if is_touched || !matches!(answer, Err(Error::Protected(_))) {
            let detail = format!("{path}: {answer:?}");
            bail!(Law::Protection.broken("a harmful order was not refused untouched", detail));
        }
    }
    if is_harmed { lift(stage).await } else { Ok(()) }
}

pub async fn lift(stage: &mut Stage) -> Result<()> {
    let host = stage.host_mut();
    let stack = host.stack().await?;
    let paths = Vec::from_iter(host.engine.protection(&stack).await?.into_keys());
    if !paths.is_empty() {
        host.caller.request = None;
        host.engine.unprotect(&host.caller, &stack, paths).await?;
    }
    host.settle().await
}
