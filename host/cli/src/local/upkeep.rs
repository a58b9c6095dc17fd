//! Upkeep of a store, done by whichever process has it open.

use std::path::Path;

use anyhow::Result;
use cresset_store::Store;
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
}

impl Upkeep {
    pub async fn perform(self, store: &Store, home: &Path) -> Result<Value> {
        Ok(match self {
            Self::BackUp => {
                let path = home.join(format!("backup-{}.part", uuid::Uuid::new_v4()));
                store.back_up(&path).await?;
                serde_json::to_value(path)?
            }
            Self::Verify => json!(store.verify().await?),
            Self::AddKey => json!(store.add_key().await?),
            Self::RotateKey => json!(store.rotate_key().await?),
        })
    }
}
