//! The task that an incarnation is in the middle of.

use cresset_contract::{Message, Object, Owned};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;
use crate::Action;

/// A task under way. With the record and the journal, it is all that a host
/// needs to finish the task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Running {
    pub id: String,
    pub task: Task,
    /// The id of the operation that it is part of, if any.
    pub operation: Option<String>,
    /// That operation's goal.
    pub goal: super::Goal,
    pub deadline: u64,
    /// The resource was broken before it began.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_broken: bool,
    /// It is to fail at its next wait.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aborted: bool,
    /// How many pieces of its journal are stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub segments: u32,
    /// What entered the ledger during it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub made: Vec<Owned>,
    /// What left the ledger during it, so that a replay has the same rights.
    #[serde(default, skip_serializing_if = "is_default")]
    pub released: Vec<Owned>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    Create,
    /// Take over what an export describes.
    Adopt(Value),
    /// Read the object that `external_id` names.
    Borrow,
    Update {
        /// What the cloud has, if that differs from the record.
        observed: Option<Object>,
        new: Object,
    },
    Delete,
    /// Drop the records, and leave the cloud objects.
    Forget,
    Check,
    Suspend,
    Resume,
    Snapshot(String),
    Restore {
        saved: Value,
        /// The snapshot's objects.
        objects: Vec<Owned>,
    },
    DeleteSnapshot,
    PrepareReplace,
    UndoReplace,
    Signal(Message),
}

impl Task {
    /// The action that the resource's status shows for it. The others leave the
    /// status alone.
    pub fn action(&self) -> Option<Action> {
        Some(match self {
            Self::Create => Action::Create,
            Self::Adopt(_) => Action::Adopt,
            Self::Borrow | Self::Check => Action::Check,
            Self::Update { .. } | Self::Restore { .. } | Self::UndoReplace => Action::Update,
            Self::Delete | Self::Forget => Action::Delete,
            Self::Suspend => Action::Suspend,
            Self::Resume => Action::Resume,
            Self::Snapshot(_) => Action::Snapshot,
            Self::DeleteSnapshot | Self::PrepareReplace | Self::Signal(_) => return None,
        })
    }
}
