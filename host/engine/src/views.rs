//! What the engine shows of stacks and resources. Nothing here holds a secret,
//! apart from outputs, attributes and metadata, which a user asks for by name.

use cresset_contract::{Change, Object};
use cresset_template::Diagnostic;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ids::StackId;
use crate::records::{Doubt, Drift, Event, StackRecord};
use crate::status::Status;

/// One resource of a stack. One that is in the template but not yet begun has
/// the status `INIT_COMPLETE`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ResourceView {
    /// The id of the stack that it is in.
    pub stack_id: StackId,
    /// That stack's name.
    pub stack_name: String,
    /// The names of the resources that lead from the root to that stack.
    pub path: Vec<String>,
    /// Its name.
    pub name: String,
    /// Its type, as the template writes it.
    pub type_name: String,
    /// The template's description of it.
    pub description: Option<String>,
    /// Its status.
    pub status: Status,
    /// Why it has that status.
    pub reason: String,
    /// The cloud's id for it.
    pub physical_id: Option<String>,
    /// When it was begun, or else when its stack was.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Option<Timestamp>,
    /// The names of the resources that depend on it.
    pub required_by: Vec<String>,
    /// The id and name of its child stack.
    pub child: Option<(StackId, String)>,
    /// Its properties, with secrets masked.
    pub properties: Object,
    /// Requests whose outcome is unknown, from all of its incarnations.
    pub doubts: Vec<Doubt>,
    /// What the last check found changed.
    pub drift: Vec<Drift>,
}

/// What a guest may read of its own resource.
#[derive(Debug, Clone)]
pub struct GuestView {
    /// Its type, as the template writes it.
    pub type_name: String,
    /// Its status.
    pub status: Status,
    /// Why it has that status.
    pub reason: String,
    /// The cloud's id for it.
    pub physical_id: Option<String>,
    /// When it last changed.
    pub changed_at: Timestamp,
    /// Its metadata.
    pub metadata: Object,
}

/// One output of a stack.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OutputView {
    /// Its name.
    pub name: String,
    /// The template's description of it.
    pub description: Option<String>,
    /// Its value: null if it was not asked for, or has an error.
    pub value: Value,
    /// Why it has no value.
    pub error: Option<String>,
}

/// Which outputs to work out.
#[derive(Debug, Clone, Copy)]
pub enum Resolve<'a> {
    /// None: names and descriptions are enough.
    Nothing,
    /// All of them.
    All,
    /// This one, and leave out the others.
    Only(&'a str),
}

/// Which stacks to list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// The caller's live root stacks.
    Roots,
    /// All of the caller's, nested and deleted ones too.
    Tenant,
    /// Those of every project of the caller's cloud, nested and deleted ones
    /// too. For an admin only: anyone else gets their own.
    Everyone,
}

/// One page of a listing.
#[derive(Debug, Clone)]
pub struct StackPage {
    /// Of which stacks.
    pub listing: Listing,
    /// Which end to start from.
    pub newest_first: bool,
    /// Start past the stack with this id.
    pub marker: Option<String>,
    /// At most this many.
    pub limit: usize,
}

/// Which events of a root stack and its nested stacks to read.
#[derive(Debug, Clone, Default)]
pub struct EventQuery {
    /// How many levels of nested stacks to include.
    pub nested_depth: usize,
    /// Start after this sequence, or when going backwards before it.
    pub marker: Option<u64>,
    /// Newest first.
    pub reverse: bool,
    /// At most this many.
    pub limit: Option<usize>,
}

/// What has happened to a stack since a watcher last looked.
#[derive(Debug, Clone)]
pub struct Progress {
    /// The stack, as it was before the events were read.
    pub stack: StackRecord,
    /// The next events of it and its nested stacks.
    pub events: Vec<Event>,
    /// The sequence to pass next time.
    pub cursor: u64,
    /// There are more events to read at once.
    pub more: bool,
    /// Some task is unfinished, as can be after an operation has failed.
    pub busy: bool,
    /// All that is left is to see whether requests in doubt land, and make twins.
    pub only_awaits_twins: bool,
    /// This host is working on it. If not, and it is busy, another host is, or
    /// it was interrupted.
    pub running_here: bool,
    /// What running tasks say that they are doing, by the resource's path of names.
    pub activity: Vec<(Vec<String>, String)>,
    /// The paths of the resources that have signals to handle, if this host is working on it.
    pub signalled: Vec<Vec<String>>,
}

/// What a create or an update would do.
#[derive(Debug, Clone)]
pub struct Preview {
    /// The stack as it would begin. For a create, it is not stored.
    pub stack: StackRecord,
    /// Its parameters, as a stack shows them.
    pub parameters: Object,
    /// Its outputs, without values.
    pub outputs: Vec<OutputView>,
    /// Each resource of the old and new templates, after those that it depends on.
    pub resources: Vec<Planned>,
    /// What is allowed but probably not meant.
    pub warnings: Vec<Diagnostic>,
    /// The plugins that its resources would move to another version of.
    pub versions: Vec<VersionChange>,
}

/// An update's move from one version of a plugin to another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VersionChange {
    /// The plugin's name.
    pub plugin: String,
    /// The version that a resource has.
    pub from: semver::Version,
    /// The one that it would get.
    pub to: semver::Version,
}

/// What would happen to one resource.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Planned {
    /// The resource as it is, with the properties that it would have.
    pub resource: ResourceView,
    /// What would be done.
    pub step: Step,
    /// The property that causes it.
    pub property: Option<String>,
    /// More words on the cause.
    pub reason: Option<String>,
    /// A disk or a volume would be lost.
    pub loses_data: bool,
    /// Less may happen: the step, or the loss, depends on a value that only the update can tell.
    #[serde(default)]
    pub uncertain: bool,
    /// A rollback does not undo it.
    #[serde(default)]
    pub irreversible: bool,
    /// The properties that differ.
    pub differences: Vec<Difference>,
    /// The changing siblings whose values it takes. If a difference is not yet
    /// known, less may happen than is planned, but never more.
    pub follows: Vec<String>,
    /// The resources of its child stack.
    pub children: Vec<Planned>,
}

/// The things that can happen to a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// It is new.
    Create,
    /// It leaves the template, and is deleted.
    Delete,
    /// It leaves the template, and its cloud objects stay.
    Retain,
    /// It stays in the template.
    #[serde(untagged)]
    Change(Change),
}

/// One property that an update would change. Secrets are masked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The property.
    pub property: String,
    /// Its value now, or null.
    pub old: Value,
    /// Its value afterwards, or null.
    pub new: Value,
    /// Some of the new value is not known until the update runs.
    pub unknown: bool,
}
