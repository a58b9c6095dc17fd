//! Upkeep of a store, done by whichever process has it open.

use std::path::Path;

use anyhow::Result;
use cresset_store::{Error, Record, Store};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Upkeep {
    /// Gives the path of a backup, for the asker to move. It is in the home, which both processes can
    /// see even if a service manager has given the holder its own view of the rest.
    BackUp,
    /// Gives a report.
    Verify,
    /// Gives the key's id.
    AddKey,
    /// Gives a report.
    RotateKey,
    /// Gives the sizes before and after, and how many built-in components went.
    Compact,
}

/// Decodes a record as the part of the host that owns it would.
pub fn check_record(record: &Record<'_>) -> Result<(), Error> {
    cresset_engine::check_record(record)?;
    cresset_api::check_record(record)?;
    cresset_sandbox::check_record(record)
}

impl Upkeep {
    pub async fn perform(self, store: &Store, home: &Path) -> Result<Value> {
        Ok(match self {
            Self::BackUp => {
                let path = home.join(format!("backup-{}.part", uuid::Uuid::new_v4()));
                store.back_up(&path).await?;
                serde_json::to_value(path)?
            }
            Self::Verify => json!(store.verify(check_record).await?),
            Self::AddKey => json!(store.add_key().await?),
            Self::RotateKey => json!(store.rotate_key().await?),
            Self::Compact => compact(store).await?,
        })
    }
}

async fn compact(store: &Store) -> Result<Value> {
    cresset_engine::migrate(store).await?;
    let current = cresset_builtin::components().iter().map(|it| it.digest.to_owned()).collect();
    let unpinned = |digests| cresset_engine::unpinned(store, digests);
    let removed = cresset_sandbox::remove_old_builtins(store, &current, unpinned).await;
    // A resource that cannot be read keeps every component, but not the waste.
    let removed = removed.or_else(|error| match error {
        Error::Record { .. } | Error::Damaged(_) => Ok(0),
        error => Err(error),
    })?;
    let mut report = json!(store.compact().await?);
    report["components_removed"] = removed.into();
    Ok(report)
}
