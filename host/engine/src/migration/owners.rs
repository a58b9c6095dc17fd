//! What format 4 adds: the index of who holds each object, and the plugins that each stack keeps.

use std::collections::{BTreeMap, HashMap};

use cresset_sandbox::{Versions, is_installed};
use cresset_store::{Batch, Lease, Scan, Store};
use serde_json::{Value, json};

use super::PAGE;
use crate::error::Result;
use crate::ids::StackId;
use crate::records::{ResourceRecord, StackRecord, keys};

pub(super) async fn add(store: &Store, lease: &Lease) -> Result<()> {
    let (mut kept, mut members) = (HashMap::<StackId, Versions>::new(), Vec::new());
    let mut installed = BTreeMap::new();
    for key in store.keys(Scan::prefix(keys::STACKS)).await? {
        // One that cannot be read must not keep the store from opening. `state verify` names it.
        let Ok(Some(stack)) = store.get::<StackRecord>(&key).await else { continue };
        for digest in index(store, lease, &stack).await? {
            if !installed.contains_key(&digest) {
                installed.insert(digest.clone(), is_installed(store, &digest).await?);
            }
            kept.entry(stack.root_id.clone())
                .or_default()
                .extend(installed[&digest].then_some(digest));
        }
        members.push((stack.root_id, key));
    }
    for (root, key) in members {
        if let Some(versions) = kept.get(&root).filter(|versions| !versions.is_empty()) {
            keep(store, lease, &key, versions).await?;
        }
    }
    Ok(())
}

/// Indexes a stack's ledgers, and gives the components that its resources are pinned to.
async fn index(store: &Store, lease: &Lease, stack: &StackRecord) -> Result<Versions> {
    let mut digests = Versions::new();
    for some in store.keys(Scan::prefix(keys::resources(&stack.id))).await?.chunks(PAGE) {
        let mut batch = Batch::new();
        for key in some {
            let Ok(Some(record)) = store.get::<ResourceRecord>(key).await else { continue };
            digests.extend(record.driver.pin().map(|pin| pin.digest.clone()));
            for holding in record.ledger.holdings() {
                batch.put(
                    holding.key(&record.id),
                    &holding.held_by(stack, &record.id, record.created_at),
                );
            }
        }
        lease.submit(batch).applied().await?;
    }
    Ok(digests)
}

async fn keep(store: &Store, lease: &Lease, key: &str, versions: &Versions) -> Result<()> {
    let Some(mut stack) = store.get::<StackRecord>(key).await? else { return Ok(()) };
    let mut batch = Batch::new();
    for (key, mut definition) in
        store.scan::<Value>(Scan::prefix(keys::definitions(&stack.id))).await?
    {
        definition["versions"] = json!(versions);
        batch.put(key, &definition);
    }
    (stack.versions, stack.good_versions) = (versions.clone(), versions.clone());
    batch.put(key, &stack);
    Ok(lease.submit(batch).applied().await?)
}
