//! Keeps built-in components in the store for the resources that are pinned to them, so that they
//! outlive their release, and removes them once nothing needs them.
//!
//! Hosts of other releases may be running. Each claims a component with a lease before it relies on
//! the stored copy, and then waits for any removal to end. A removal takes its own lease first, and
//! then looks for claims. So at least one of the two sees the other.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use cresset_store::{Batch, Error, Lease, Scan, Store};
use parking_lot::Mutex;

use super::plugin::Plugin;
use super::records::{self, LEASE, RETAINED};

/// Names of leases. A digest follows, and in a claim then a name for the host.
const CLAIM: &str = "plugin/claim/";
const REMOVAL: &str = "plugin/removal/";

const REMOVAL_POLL: Duration = Duration::from_millis(50);

/// The built-in components that this host relies on the store to hold.
#[derive(Default)]
pub struct Claims {
    by_digest: Mutex<HashMap<String, Lease>>,
    claiming: tokio::sync::Mutex<()>,
}

impl Claims {
    /// A claim is lost along with whatever a failure of the store has undone.
    pub fn has(&self, digest: &str) -> bool {
        self.by_digest.lock().get(digest).is_some_and(Lease::is_held)
    }

    /// Claims a component, and stores it unless it is there.
    pub async fn make(&self, store: &Store, plugin: &Plugin) -> Result<(), Error> {
        let (_alone, digest) = (self.claiming.lock().await, &plugin.address.digest);
        if self.has(digest) {
            return Ok(());
        }
        let claim =
            store.lease(&format!("{CLAIM}{digest}/{:032x}", rand::random::<u128>())).await?;
        while !store.leases(&format!("{REMOVAL}{digest}")).await?.is_empty() {
            tokio::time::sleep(REMOVAL_POLL).await;
        }
        if !is_retained(store, digest).await? {
            let mut batch = Batch::new();
            let bytes = plugin.bytes().await.map_err(|error| Error::Failed(error.to_string()))?;
            records::put_component(&mut batch, digest, &bytes);
            batch.put(format!("{RETAINED}{digest}"), &plugin.manifest());
            claim.submit(batch);
        }
        self.by_digest.lock().insert(digest.clone(), claim);
        Ok(())
    }
}

/// Whether the store holds a component as a built-in one.
pub async fn is_retained(store: &Store, digest: &str) -> Result<bool, Error> {
    has_any(store, format!("{RETAINED}{digest}")).await
}

async fn has_any(store: &Store, prefix: String) -> Result<bool, Error> {
    Ok(!store.keys(Scan::prefix(prefix).limit(1)).await?.is_empty())
}

/// Removes the stored built-in components that are not `current`, that no running host has claimed,
/// and that no resource needs. `unpinned` is given digests, and gives those that no resource is
/// pinned to. Returns how many were removed.
pub async fn remove_old_builtins<F: Future<Output = Result<HashSet<String>, Error>>>(
    store: &Store,
    current: &HashSet<String>,
    unpinned: impl Fn(HashSet<String>) -> F,
) -> Result<usize, Error> {
    let keys = store.keys(Scan::prefix(RETAINED)).await?;
    let stored = keys.iter().filter_map(|key| key.strip_prefix(RETAINED));
    let old = stored.filter(|digest| !current.contains(*digest)).map(str::to_owned).collect();

    // Only what looks unused is locked, since a host that wants it has to wait.
    let mut removals = HashMap::new();
    for digest in unpinned(old).await? {
        let removal = match store.lease(&format!("{REMOVAL}{digest}")).await {
            Err(Error::Held { .. }) => continue,
            removal => removal?,
        };
        if store.leases(&format!("{CLAIM}{digest}/")).await?.is_empty() {
            removals.insert(digest, removal);
        }
    }
    let unused = unpinned(removals.keys().cloned().collect()).await?;
    removals.retain(|digest, _| unused.contains(digest));
    for (digest, removal) in &removals {
        // The same file may be installed as a plugin too, or be about to.
        let _no_installs = store.wait_for_lease(LEASE).await?;
        let mut batch = Batch::new();
        batch.delete(format!("{RETAINED}{digest}"));
        if !records::is_installed(store, digest).await? {
            batch.delete(records::component_key(digest));
        }
        removal.submit(batch).applied().await?;
    }
    Ok(unused.len())
}
