//! Holds each project to its quota of stored bytes.
//!
//! To count them takes a look at each of the project's stacks. So a host adds all that it writes to
//! the last count, and counts again only when that sum would pass the quota, or has grown old.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cresset_store::{Batch, Scan, Store};

use super::Host;
use super::projects::{Count, Project};
use crate::caller::Tenant;
use crate::error::{Error, Result};
use crate::ids::StackId;
use crate::records::{StackRecord, keys};

/// After this time, the next request sets off a new count, which sees what other hosts have written.
const COUNT_LASTS: Duration = Duration::from_secs(300);

/// What is to be stored.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// A new stack, or new resources, of so many bytes.
    Growth(usize),
    /// A config or a deployment.
    Software(usize),
    /// Work on a stack that exists. It may go an eighth past the quota, so that a project that is
    /// full can still be run, and made smaller.
    Upkeep(usize),
}

/// Refuses a need unless the project has room. Its deleted stacks are dropped to make some.
pub(crate) async fn admit(host: &Host, tenant: &Tenant, need: Need) -> Result<()> {
    let project = host.projects.read(&host.store, tenant).await?;
    let last = *project.stored.lock();
    if let Some(last) = last.filter(|_| promise(&project, need).is_ok()) {
        if last.at.elapsed() >= COUNT_LASTS {
            count_aside(host, project);
        }
        return Ok(());
    }
    let (asked_at, _counting) = (Instant::now(), project.counting.lock().await);
    let last = *project.stored.lock();
    if last.is_none_or(|count| count.at < asked_at) {
        count(&host.store, &project).await?;
    }
    if promise(&project, need).is_ok() {
        return Ok(());
    }
    if prune_deleted(&host.store, tenant).await? {
        count(&host.store, &project).await?;
    }
    promise(&project, need)
}

/// The same for a resource's values, in an operation that a request was admitted for. A local
/// command's is not held to the quota, so its project has never been counted.
pub(crate) async fn admit_in_operation(host: &Host, tenant: &Tenant, bytes: usize) -> Result<()> {
    if host.projects.get(tenant).stored.lock().is_none() {
        return Ok(());
    }
    Box::pin(admit(host, tenant, Need::Upkeep(bytes))).await
}

/// Renews a count that has grown old. With thousands of stacks that takes seconds, for which no
/// request should wait.
fn count_aside(host: &Host, project: Arc<Project>) {
    let (store, closing) = (host.store.clone(), host.lifetime.closing.clone());
    host.lifetime.tasks.spawn(closing.run_until_cancelled_owned(async move {
        let Ok(_counting) = project.counting.try_lock() else { return };
        if let Err(error) = count(&store, &project).await {
            tracing::warn!(%error, "could not count a project's bytes");
        }
    }));
}

/// Sets room aside, by the last count.
fn promise(project: &Project, need: Need) -> Result<()> {
    let (quotas, stored) = (project.quotas(), project.stored.lock());
    let Some(count) = *stored else { return Ok(()) };
    let limit = quotas.stored_bytes;
    let (bytes, room) = match need {
        Need::Growth(bytes) | Need::Software(bytes) => (bytes as u64, limit),
        Need::Upkeep(bytes) => (bytes as u64, limit.saturating_add(limit / 8)),
    };
    let used = count.bytes + project.written.load(Relaxed);
    if used.saturating_add(bytes) > room {
        return Err(Error::OverLimit(format!(
            "a project may store {limit} bytes (stored_bytes): it has {used}, and this needs \
             {bytes}. Delete some stacks or software configs first"
        )));
    }
    if let Need::Software(_) = need {
        let most = quotas.software_configs as u64;
        if count.configs.max(count.deployments) + project.software_added.load(Relaxed) >= most {
            return Err(Error::OverLimit(format!(
                "a project may have {most} software configs, and as many deployments \
                 (software_configs): delete some first"
            )));
        }
        project.software_added.fetch_add(1, Relaxed);
    }
    project.written.fetch_add(bytes, Relaxed);
    Ok(())
}

/// Counts what a project has in the store.
pub(crate) async fn count(store: &Store, project: &Project) -> Result<Count> {
    let (tenant, at) = (&project.tenant, Instant::now());
    let (written, added) = (project.written.load(Relaxed), project.software_added.load(Relaxed));
    let mut bytes = store.size(Scan::prefix(keys::notices(tenant))).await?;
    let queued = queued_by_resource(store).await?;
    for id in stacks_of(store, tenant).await? {
        for prefix in [
            keys::stack,
            keys::definitions,
            keys::files,
            keys::resources,
            keys::texts,
            keys::events,
            keys::revisions,
        ]
        .into_iter()
        .chain(keys::WHILE_LIVE)
        {
            bytes += store.size(Scan::prefix(prefix(&id))).await?;
        }
        if !queued.is_empty() {
            let resources = store.keys(Scan::prefix(keys::resources(&id))).await?;
            let prefixes = resources.iter().filter_map(|key| queued.get(keys::last_part(key)));
            for prefix in Vec::from_iter(prefixes.flatten()) {
                bytes += store.size(Scan::prefix(prefix)).await?;
            }
        }
    }
    let mut numbers = [0; 2];
    for (prefix, number) in [keys::configs, keys::deployments].into_iter().zip(&mut numbers) {
        bytes += store.size(Scan::prefix(prefix(tenant))).await?;
        *number = store.keys(Scan::prefix(prefix(tenant))).await?.len() as u64;
    }
    let count = Count { bytes, configs: numbers[0], deployments: numbers[1], at };
    let mut stored = project.stored.lock();
    project.written.fetch_sub(written, Relaxed);
    project.software_added.fetch_sub(added, Relaxed);
    Ok(*stored.insert(count))
}

pub(super) async fn stacks_of(store: &Store, tenant: &Tenant) -> Result<Vec<StackId>> {
    let found = store.keys(Scan::prefix(keys::tenant_stacks(tenant))).await?;
    Ok(found.iter().map(|key| keys::last_part(key).into()).collect())
}

/// The prefixes of the entries, inboxes and journals that hold anything, by their incarnations' ids.
async fn queued_by_resource(store: &Store) -> Result<HashMap<String, Vec<String>>> {
    let mut queued: HashMap<String, Vec<String>> = HashMap::new();
    for all in [keys::ENTRIES, keys::INBOXES, keys::JOURNALS] {
        for key in store.keys(Scan::prefix(all)).await? {
            let id = key.split('/').nth(1).unwrap_or_default();
            let prefixes = queued.entry(id.to_owned()).or_default();
            prefixes.push(format!("{all}{id}/"));
            prefixes.dedup();
        }
    }
    Ok(queued)
}

/// Drops a project's deleted stacks ahead of their time, and says whether it had any.
async fn prune_deleted(store: &Store, tenant: &Tenant) -> Result<bool> {
    let mut has_pruned = false;
    for id in stacks_of(store, tenant).await? {
        let Some(stack) = store.get::<StackRecord>(&keys::stack(&id)).await? else { continue };
        if stack.deleted_at.is_some()
            && store.get::<()>(&keys::active(&stack.root_id)).await?.is_none()
        {
            prune(store, &stack).await?;
            has_pruned = true;
        }
    }
    Ok(has_pruned)
}

/// Drops all that is stored of a deleted stack.
pub(crate) async fn prune(store: &Store, stack: &StackRecord) -> Result<()> {
    let (id, mut batch) = (&stack.id, Batch::new());
    store.delete_gradually(Scan::prefix(keys::events(id))).await?;
    for key in [keys::stack, keys::adoption, keys::stamp, keys::deleted] {
        batch.delete(key(id));
    }
    batch.delete(keys::tenant_stacks(&stack.tenant) + &stack.place_in_lists());
    for prefix in [keys::definitions, keys::files, keys::revisions, keys::mail, keys::replies] {
        batch.delete_prefix(prefix(id));
    }
    Ok(store.submit(batch).applied().await?)
}
