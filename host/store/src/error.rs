//! What can go wrong with a store.

use std::path::{Path, PathBuf};

/// A failure of the store, or a refusal of one batch or lease.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Another process has the embedded store open.
    #[error("the store is in use by another process")]
    Locked,
    /// A key that the batch required to be absent exists. Nothing of the batch was written.
    #[error("the record already exists")]
    Conflict,
    /// The batch's lease was lost. Nothing of the batch was written.
    #[error("this host has lost its lease, so it may no longer write")]
    Fenced,
    /// Somebody else has the lease.
    #[error("the lease {name:?} is held by another operation or host")]
    Held {
        /// The lease's name.
        name: String,
    },
    /// The store was closed.
    #[error("the store is closed")]
    Closed,
    /// A read or write of the disk or the database failed.
    #[error("the store failed: {0}")]
    Failed(String),
    /// The database cannot be reached. A write may or may not have been committed.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    /// What is stored is not what was written.
    #[error("the store is damaged: {0}; restore it from a backup with `cresset state restore`")]
    Damaged(String),
    /// The store or backup was written by a later release. It has not been touched.
    #[error(
        "the stored data has format {found}, and this release reads up to format {supported}; upgrade Cresset"
    )]
    NewerFormat {
        /// The format of the data.
        found: u32,
        /// The latest format that this release reads.
        supported: u32,
    },
    /// The key file is missing or unreadable, or lacks the key that the data needs.
    #[error("cannot use the store's key file {}: {problem}", path.display())]
    Key {
        /// The key file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A record does not convert to or from its type. The store itself is well, so another try
    /// gives the same error.
    #[error("the record {key:?} is not valid: {problem}")]
    Record {
        /// The record's key.
        key: String,
        /// What is wrong with it. Never holds any of the value.
        problem: String,
    },
    /// The settings, or a request for maintenance, cannot be followed.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    /// For `map_err`: `doing` is a verb, such as "write".
    pub(crate) fn io<'a>(doing: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Error + 'a {
        move |error| Error::Failed(format!("cannot {doing} {}: {error}", path.display()))
    }
}
