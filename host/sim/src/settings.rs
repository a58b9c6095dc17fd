//! How slow the cloud is. The settings are part of its state, so all processes share them.

use serde::{Deserialize, Serialize};

use crate::state::{Db, Record};

/// The cloud's pace and page size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How long each asynchronous change takes: an attachment, a resize, a deletion.
    pub transition_ms: u64,
    /// How long a server builds, if not `transition_ms`.
    pub build_ms: Option<u64>,
    /// A wait before each request is handled.
    pub latency_ms: u64,
    /// How long a new token is good for.
    pub token_lifetime_ms: u64,
    /// The most items on one page of a list.
    pub page_size: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            transition_ms: 50,
            build_ms: None,
            latency_ms: 0,
            token_lifetime_ms: 3_600_000,
            page_size: 1000,
        }
    }
}

impl Record for Settings {
    const TABLE: &'static str = "settings";

    fn id(&self) -> &str {
        Self::TABLE
    }
}

impl Settings {
    pub(crate) fn of(db: &Db) -> Self {
        db.copy(Self::TABLE).unwrap_or_default()
    }
}
