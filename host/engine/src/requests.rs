//! What a user hands to the engine.

use std::collections::BTreeMap;

use cresset_template::Environment;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A template with everything that it needs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Submission {
    /// What diagnostics call the template.
    pub template_name: String,
    /// The template, as YAML or JSON.
    pub template: String,
    /// The merged environment, with the parameters in it.
    pub environment: Environment,
    /// Nested templates and `get_file` contents. Nothing else is ever read.
    pub files: BTreeMap<String, String>,
}

/// What a user sets on a stack beside its template.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    /// Its tags.
    pub tags: Vec<String>,
    /// The time-out of each operation. None: the operator's default.
    pub timeout_mins: Option<u32>,
    /// A failed create or update is rolled back.
    pub rollback: bool,
}

/// A stack to create.
#[derive(Debug, Clone, Default)]
pub struct NewStack {
    /// Its name, which no other live stack of the tenant has.
    pub name: String,
    /// Its template.
    pub submission: Submission,
    /// Its settings.
    pub settings: Settings,
    /// An export, Heat's or ours, whose objects it adopts instead of making new ones.
    pub adopt: Option<Value>,
    /// The id of an object for the resource at each of these paths to take over.
    pub imports: BTreeMap<String, String>,
}

/// A change to a stack. Everything is replaced: for a partial update, start from
/// [`Engine::submission`](crate::Engine::submission) and the stack's settings.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct StackUpdate {
    /// The new template.
    pub submission: Submission,
    /// The new settings.
    pub settings: Settings,
    /// Compare with the cloud rather than with the records, and put back what drifted.
    pub converge: bool,
    /// The new path of the resource at each of these. A path has slashes between its names.
    pub moves: BTreeMap<String, String>,
    /// The id of an object for the resource at each of these paths to take over.
    pub imports: BTreeMap<String, String>,
}

/// A cloud object to write a template for.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Chosen {
    /// The type of its resource.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its id.
    pub id: String,
    /// The name of its resource, if not one made from the object's.
    pub resource: Option<String>,
}

/// What can be done to a stack without a new template.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum StackAction {
    /// Delete it, and all that it holds.
    Delete,
    /// Compare it with the cloud.
    Check,
    /// Pause its resources.
    Suspend,
    /// Let them run again.
    Resume,
    /// Stop the create or update that is under way.
    Cancel {
        /// Then go back to the last template that succeeded.
        rollback: bool,
    },
    /// Go back to the snapshot with this id.
    Restore(String),
    /// Delete the snapshot with this id.
    DeleteSnapshot(String),
    /// Carry on with whatever was interrupted. It does nothing to a stack at rest.
    CarryOn,
}

/// What can be done to one resource.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ResourceAction {
    /// Put a message from the user in its inbox.
    Signal(Value),
    /// Let it past a hook, such as `pre-create`.
    ClearHook(String),
    /// Have the next update replace it, or take that back.
    MarkUnhealthy {
        /// False takes the mark back.
        unhealthy: bool,
        /// Shown as the status reason.
        reason: Option<String>,
    },
    /// The user has dealt with what was in doubt: forget the doubt with this
    /// id, or all of them.
    Settle(Option<String>),
}

/// What makes the adoption of an export the move of Heat's stack itself.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Arrival {
    /// The id of the user who created it, or nothing if that is not known.
    pub owner_id: String,
    /// That user's name.
    pub owner_name: String,
    /// The mover's digest of the export.
    pub fingerprint: String,
}

/// One step in the move of a root stack from or to Heat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Leg {
    /// Compare a copy with its export and the cloud, and give it Heat's statuses and times.
    Verify,
    /// Note that Heat is about to let go of a verified one.
    Release,
    /// Note that Heat is about to adopt it.
    Leave,
    /// Heat has let go of it, or has not taken it: it is this engine's alone.
    Settle,
    /// It is Heat's alone: drop its records, and leave its cloud objects.
    Forget,
}
