//! Deletes the events that a root stack no longer keeps. That needs no lease: they are old for any
//! later holder too.

use cresset_store::Scan;

use crate::error::Result;
use crate::records::keys;
use crate::state::Context;

/// An operation on a large stack leaves many old events, and a signal must not pay for them all. So
/// it deletes only this many, which is more than most signals make.
const FOR_A_SIGNAL: usize = 8;

/// Signals that make more, as those that scale a group do, can leave this many for each resource.
const SPARED_FOR_A_RESOURCE: u64 = 8;

/// Deletes them all, as an operation begins.
pub(super) async fn drop_old_events(root: &Context) -> Result<()> {
    delete(root, 0, usize::MAX).await
}

/// Deletes enough of them, before a request to one resource, that they cannot pile up.
pub(super) async fn drop_some_old_events(root: &Context) -> Result<()> {
    let spared = root.tree.resources_in_memory() as u64 * SPARED_FOR_A_RESOURCE;
    delete(root, spared, usize::MAX).await?;
    delete(root, 0, FOR_A_SIGNAL).await
}

/// Deletes the oldest, up to a limit, and apart from the newest `spared` of the old.
async fn delete(root: &Context, spared: u64, limit: usize) -> Result<()> {
    let (id, kept) = (&root.stack.id, root.host().options.kept_events.saturating_add(spared));
    let Some(last_old) = root.tree.last_event().checked_sub(kept) else { return Ok(()) };
    let scan = Scan::prefix(keys::events(id)).before(keys::event(id, last_old + 1));
    Ok(root.host().store.delete_gradually(scan.limit(limit)).await?)
}
