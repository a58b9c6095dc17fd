//! Encrypted, ordered, durable storage: a map from text keys to JSON values.
//!
//! Writes are atomic [`Batch`]es. Submitting one costs no more than queueing it; a caller waits on
//! its [`Receipt`] only where the outside world is about to depend on it. One thread merges whatever
//! is queued into one commit, and one sync serves all who wait.
//!
//! Values are compressed and encrypted; keys are not, so they must hold no secret. Keys under `store/` are this
//! crate's own.

mod backend;
mod backup;
mod batch;
mod compression;
mod config;
mod error;
mod files;
mod group;
mod header;
mod keyring;
mod lease;
mod queue;
mod record;
mod store;
mod topics;
mod upkeep;
mod writer;

pub use backend::memory::{MemoryDisk, Unsynced};
pub use backup::{restore, verify_backup};
pub use batch::{Batch, MAX_KEY_BYTES, Scan};
pub use config::Config;
pub use error::Error;
pub use files::{Draft, create_private_dir};
pub use keyring::KeyId;
pub use lease::Lease;
pub use queue::Receipt;
pub use record::{Check, MAX_DEPTH, Record};
pub use store::Store;
pub use upkeep::{Compacted, Report};

/// The format of stores and backups that this release writes, and the latest that it reads. It covers
/// the records too: raise it when an older release would misread one.
pub const FORMAT: u32 = 4;
