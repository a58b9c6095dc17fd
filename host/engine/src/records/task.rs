//! The task that an incarnation is in the middle of, and that task's journal.

use cresset_contract::{Answer, Claim, Message, Object, Owned};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::claims::ClaimFacts;
use crate::ids::{OperationId, ResourceId, SnapshotId, TaskId};
use crate::status::Action;
use crate::text::is_default;

/// A task under way. With the record and the journal, it is all that a host
/// needs to finish the task and to record all that follows from it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Running {
    pub id: TaskId,
    pub task: Task,
    pub cause: Cause,
    #[serde(default, skip_serializing_if = "is_default")]
    pub claims: ClaimFacts,
    /// It is to fail at its next wait.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aborted: bool,
    /// Its operation was cancelled, and it goes on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub orphaned: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: Progress,
}

impl Running {
    pub fn new(task: Task, cause: Cause, claims: ClaimFacts) -> Self {
        let (id, progress) = (TaskId::generate(), Progress::default());
        Self { id, task, cause, claims, aborted: false, orphaned: false, progress }
    }
}

/// What a task is part of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cause {
    /// The operation that gave it, if one did.
    pub operation: Option<OperationId>,
    /// The root stack's operation behind that one. None for what a signal has set off.
    pub origin: Option<OperationId>,
    pub goal: Goal,
    /// Milliseconds since the epoch, so that a restart does not extend it.
    pub deadline: u64,
}

/// How far a task's plugin has got.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Progress {
    /// How many pieces of its journal are stored.
    pub segments: u32,
    /// What has entered the ledger.
    #[serde(skip_serializing_if = "is_default")]
    pub made: Vec<Owned>,
    /// What has left the ledger, so that a replay has the same rights.
    #[serde(skip_serializing_if = "is_default")]
    pub released: Vec<Owned>,
    /// It has asked the cloud for a change.
    #[serde(skip_serializing_if = "is_default")]
    pub has_sent: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    Create,
    /// Take over what an export describes.
    Adopt(Value),
    /// Read the object that `external_id` names.
    Borrow,
    Update(Box<Update>),
    Delete,
    /// Drop the records, and leave the cloud objects.
    Forget,
    Check,
    Suspend,
    Resume,
    Snapshot(SnapshotId),
    Restore {
        saved: Value,
        /// The snapshot's objects.
        objects: Vec<Owned>,
    },
    DeleteSnapshot,
    LetGo(Vec<Claim>),
    TakeBack(Vec<Claim>),
    Signal(Message),
}

/// An update in place, and what the record is to say once it has succeeded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Update {
    /// The properties to start from, if they are not the record's.
    pub from: Option<Object>,
    pub new: Object,
    pub fingerprint: Option<String>,
    pub requires: Vec<ResourceId>,
}

impl Task {
    /// The action that the resource's status shows for it. The others leave the
    /// status alone unless they fail.
    pub fn action(&self) -> Option<Action> {
        Some(match self {
            Self::Create => Action::Create,
            Self::Adopt(_) => Action::Adopt,
            Self::Borrow | Self::Check => Action::Check,
            Self::Update(_) | Self::Restore { .. } | Self::TakeBack(_) => Action::Update,
            Self::Delete | Self::Forget => Action::Delete,
            Self::Suspend => Action::Suspend,
            Self::Resume => Action::Resume,
            Self::Snapshot(_) => Action::Snapshot,
            Self::DeleteSnapshot | Self::LetGo(_) | Self::Signal(_) => return None,
        })
    }

    /// Whether it brings an incarnation into being.
    pub fn is_first(&self) -> bool {
        matches!(self, Self::Create | Self::Adopt(_) | Self::Borrow)
    }

    /// Whether its success ends the incarnation.
    pub fn is_last(&self) -> bool {
        matches!(self, Self::Delete | Self::Forget | Self::DeleteSnapshot)
    }
}

/// Where an operation takes a stack.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Goal {
    Create,
    Adopt,
    Update { converge: bool },
    Rollback,
    Restore { snapshot: SnapshotId },
    Delete,
    Abandon,
    Check,
    Suspend,
    Resume,
    Snapshot { snapshot: SnapshotId },
}

impl Goal {
    pub fn action(&self) -> Action {
        match self {
            Self::Create => Action::Create,
            Self::Adopt => Action::Adopt,
            Self::Update { .. } => Action::Update,
            Self::Rollback => Action::Rollback,
            Self::Restore { .. } => Action::Restore,
            Self::Delete | Self::Abandon => Action::Delete,
            Self::Check => Action::Check,
            Self::Suspend => Action::Suspend,
            Self::Resume => Action::Resume,
            Self::Snapshot { .. } => Action::Snapshot,
        }
    }

    /// Whether it brings a stack's resources in line with a definition.
    pub fn reshapes(&self) -> bool {
        matches!(
            self,
            Self::Create
                | Self::Adopt
                | Self::Update { .. }
                | Self::Rollback
                | Self::Restore { .. }
        )
    }
}

/// One line of a task's journal. `call` is a digest of the plugin's call.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// The host has started on a call whose effect or end must not be repeated.
    Begun {
        call: String,
        at: u64,
    },
    Answered {
        call: String,
        answer: Answer,
    },
}
