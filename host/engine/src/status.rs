//! The states of stacks and resources, named as Heat names them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The first half of a status: what is or was being done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs)]
pub enum Action {
    Init,
    Create,
    Update,
    Delete,
    Rollback,
    Suspend,
    Resume,
    Adopt,
    Snapshot,
    Check,
    Restore,
    Signal,
}

/// The second half of a status: how far it got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs)]
pub enum State {
    InProgress,
    Complete,
    Failed,
}

/// Such as `CREATE_COMPLETE`, which is how it displays.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// What is or was being done.
    pub action: Action,
    /// How far it got.
    pub state: State,
}

impl Action {
    /// Its name in upper case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Init => "INIT",
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Rollback => "ROLLBACK",
            Self::Suspend => "SUSPEND",
            Self::Resume => "RESUME",
            Self::Adopt => "ADOPT",
            Self::Snapshot => "SNAPSHOT",
            Self::Check => "CHECK",
            Self::Restore => "RESTORE",
            Self::Signal => "SIGNAL",
        }
    }

    /// This action, under way.
    pub const fn in_progress(self) -> Status {
        Status { action: self, state: State::InProgress }
    }

    /// This action, done.
    pub const fn complete(self) -> Status {
        Status { action: self, state: State::Complete }
    }

    /// This action, failed.
    pub const fn failed(self) -> Status {
        Status { action: self, state: State::Failed }
    }
}

impl State {
    /// Its name in upper case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InProgress => "IN_PROGRESS",
            Self::Complete => "COMPLETE",
            Self::Failed => "FAILED",
        }
    }
}

impl Status {
    /// The status of a resource that nothing has been done to.
    pub const INIT: Self = Action::Init.complete();

    /// Whether the action is under way.
    pub fn is_in_progress(self) -> bool {
        self.state == State::InProgress
    }

    /// Whether the action failed.
    pub fn is_failed(self) -> bool {
        self.state == State::Failed
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.action, self.state.as_str())
    }
}
