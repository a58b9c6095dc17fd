//! What the cloud is like. The settings are part of its state, so all processes share them.

use serde::{Deserialize, Serialize};

use crate::state::{Db, Record};

/// A release of OpenStack, for its newest microversions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Release {
    /// Of 2017, the oldest that can boot a server for Cresset.
    Pike,
    /// Of 2022.
    Yoga,
    /// The one that the simulator is modelled on.
    #[default]
    Latest,
}

impl Release {
    /// The minor numbers of Nova's and of Cinder's newest microversion.
    pub(crate) fn newest(self) -> (u16, u16) {
        match self {
            Self::Pike => (53, 43),
            Self::Yoga => (90, 68),
            Self::Latest => (104, 71),
        }
    }
}

/// The cloud's pace, page size, age and storage.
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
    /// Nova and Cinder have no microversion that is newer than this release.
    pub release: Release,
    /// Ceph holds the images and the objects. An image cannot be deleted while a server's disk is
    /// a clone of it, and a container's key signs no temporary URL.
    pub ceph: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            transition_ms: 50,
            build_ms: None,
            latency_ms: 0,
            token_lifetime_ms: 3_600_000,
            page_size: 1000,
            release: Release::Latest,
            ceph: false,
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
