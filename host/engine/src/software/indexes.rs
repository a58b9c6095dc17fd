//! Builds the indexes of configs for a store of a format before 3, which had none.

use cresset_store::{Batch, Lease, Scan, Store};
use serde::de::DeserializeOwned;

use super::records::{SoftwareConfig, StoredDeployment};
use crate::error::Result;
use crate::records::keys;

pub(crate) async fn build_indexes(store: &Store, lease: &Lease) -> Result<()> {
    index(store, lease, keys::CONFIGS, |tenant, config: SoftwareConfig, batch| {
        batch.put(keys::config_head(tenant, config.creation_time, &config.id), &config.head());
    })
    .await?;
    index(store, lease, keys::DEPLOYMENTS, |tenant, stored: StoredDeployment, batch| {
        let deployment = stored.deployment;
        batch.put(keys::config_users(tenant, &deployment.config_id) + &deployment.id, &());
    })
    .await
}

/// `add` is given each record with its tenant's key. They are read singly, since one may be large.
async fn index<T: DeserializeOwned>(
    store: &Store,
    lease: &Lease,
    prefix: &str,
    add: impl Fn(&str, T, &mut Batch),
) -> Result<()> {
    for some in store.keys(Scan::prefix(prefix)).await?.chunks(500) {
        let mut batch = Batch::new();
        for key in some {
            // One that cannot be read must not keep the store from opening. `state verify` names it.
            if let Ok(Some(record)) = store.get(key).await {
                add(key.split('/').nth(1).unwrap_or_default(), record, &mut batch);
            }
        }
        lease.submit(batch).applied().await?;
    }
    Ok(())
}
