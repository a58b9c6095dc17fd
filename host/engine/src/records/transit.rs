//! What is stored while a project moves between Heat and this engine, and what it brings along.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::status::Action;

/// Who answers for a project. One that has no phase is Heat's, if there is a Heat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Its stacks are being copied and verified. Heat has them all.
    Adopting,
    /// All have been verified, and Heat is letting go of them.
    Releasing,
    /// It is here.
    Moved,
    /// Heat is adopting its stacks.
    Returning,
    /// Heat has adopted them all, and they are being forgotten here.
    Forgetting,
}

/// How far a root stack's move has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It is a copy of a stack that Heat has.
    Copied,
    /// The copy agrees with the cloud.
    Verified,
    /// Heat may have been told to let go.
    Released,
    /// Heat may have been told to adopt it.
    Leaving,
}

/// A root stack that Heat may hold too. Nothing but its move can change or delete it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Transit {
    /// How far it has come.
    pub stage: Stage,
    /// The mover's digest of the export that it was copied from.
    pub fingerprint: String,
}

/// What Heat showed of a stack or a resource, beyond its export.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Past {
    /// When it was created.
    pub created_at: Timestamp,
    /// When it was last changed.
    pub updated_at: Option<Timestamp>,
    /// What was last done to it, with success.
    pub action: Action,
    /// The reason of its status.
    pub reason: String,
}

impl Past {
    /// The key of a stack's in an export.
    pub const OF_STACK: &str = "stack_past";
    /// The key of a resource's. One entry stands for both a nested stack and its holder.
    pub const OF_RESOURCE: &str = "resource_past";

    pub(crate) fn in_entry(entry: &Value, key: &str) -> Option<Self> {
        Self::deserialize(entry.get(key)?).ok()
    }
}
