//! What the engine shows of stacks and resources. Nothing here holds a secret,
//! apart from outputs, attributes and metadata, which a user asks for by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use cresset_contract::{Change, Object};
use cresset_template::{Diagnostic, Environment, Lookup, MASK};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ids::StackId;
use crate::records::{Author, Doubt, Drift, Event, ResourceRecord, Revision, StackRecord};
use crate::status::Status;
use crate::text::is_default;

/// One resource of a stack. One that is in the template but not yet begun has
/// the status `INIT_COMPLETE`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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
    #[schemars(with = "Option<Vec<String>>")]
    pub child: Option<(StackId, String)>,
    /// Its properties, with secrets masked.
    pub properties: Object,
    /// Requests whose outcome is unknown, from all of its incarnations.
    pub doubts: Vec<Doubt>,
    /// What the last check found changed.
    pub drift: Vec<Drift>,
    /// A check has found it gone, or out of service.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_unfit: bool,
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

/// One output of a stack, or one attribute of a resource.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OutputView {
    /// Its name.
    pub name: String,
    /// The template's description of it.
    pub description: Option<String>,
    /// Its value: null if it was not asked for, or has an error.
    pub value: Value,
    /// Why it has no value.
    pub error: Option<String>,
    /// It is a secret, or is made from one.
    pub is_secret: bool,
}

impl OutputView {
    /// One with no value yet.
    pub fn named(name: String, description: Option<String>) -> Self {
        Self { name, description, value: Value::Null, error: None, is_secret: false }
    }

    /// The same, without its value if that is secret.
    pub fn discreet(self) -> Self {
        if self.is_secret { Self { value: MASK.into(), ..self } } else { self }
    }

    pub(crate) fn fill(&mut self, found: Lookup) {
        match found {
            Lookup::Known { value, sensitive } => (self.value, self.is_secret) = (value, sensitive),
            Lookup::Failed(cause) => self.error = Some(cause),
            Lookup::Unknown => {}
        }
    }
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

/// What a watcher waits for.
#[derive(Debug, Clone, Copy)]
pub struct Vigil {
    /// The sequence of the last event that it has seen.
    pub after: u64,
    /// The longest that it waits.
    pub patience: std::time::Duration,
    /// It waits even while the stack is at rest.
    pub lingers: bool,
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
    /// What changes apart from resources: outputs, tags, and which parameters are hidden.
    pub other_changes: Vec<String>,
}

/// An update's move from one version of a plugin to another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct VersionChange {
    /// The plugin's name.
    pub plugin: String,
    /// The version that a resource has.
    pub from: semver::Version,
    /// The one that it would get.
    pub to: semver::Version,
}

/// What would happen to one resource.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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
    /// The path that it comes from with its object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// The id of the object that it takes over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imports: Option<String>,
    /// For one that is deleted: the path of one that is created, and looks like the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub looks_like: Option<String>,
    #[serde(skip)]
    pub(crate) stakes: Stakes,
}

/// What only the engine needs to know of a step.
#[derive(Debug, Clone, Default)]
pub(crate) struct Stakes {
    /// The incarnation that it speaks of, if that is stored.
    pub record: Option<Arc<ResourceRecord>>,
    /// The path of what is protected, and that the step must therefore neither end nor wipe.
    pub guarded: Option<String>,
    /// The incarnation is of another type than the template asks for.
    pub is_retyped: bool,
    /// The step is that of an incarnation whose name is not its to keep.
    pub is_removal: bool,
    /// Another resource takes the incarnation over whole.
    pub is_taken_over: bool,
    /// What happens to its members cannot be told.
    pub is_opaque: bool,
}

impl Planned {
    /// Its path from the root stack, with slashes between the names.
    pub fn path(&self) -> String {
        let names = self.resource.path.iter().chain([&self.resource.name]);
        Vec::from_iter(names.map(String::as_str)).join("/")
    }

    /// Whether nothing at all is done to the resource itself.
    pub fn is_idle(&self) -> bool {
        self.step == Step::Change(Change::Unchanged)
            && self.moved_from.is_none()
            && self.imports.is_none()
    }

    /// Every step of a plan at any depth, each before those of what it holds.
    pub fn flatten(plan: &[Self]) -> Vec<&Self> {
        let (mut all, mut rest) = (Vec::new(), Vec::from_iter(plan.iter().rev()));
        while let Some(planned) = rest.pop() {
            all.push(planned);
            rest.extend(planned.children.iter().rev());
        }
        all
    }
}

/// What a list shows of a saved plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanHead {
    /// The name that it was given.
    pub name: String,
    /// Who saved it.
    pub author: Option<Author>,
    /// When.
    pub created_at: Timestamp,
    /// The stack's revision at the time.
    pub revision: u64,
    /// It destroys data, or may.
    pub loses_data: bool,
    pub(crate) changes: u64,
    /// The client's id for the request that saved it.
    pub(crate) request: Option<String>,
}

impl PlanHead {
    /// Whether its stack has changed since, so that it cannot be applied.
    pub fn is_stale(&self, stack: &StackRecord) -> bool {
        self.changes != stack.changes
    }
}

/// A saved plan, as it is reviewed.
#[derive(Debug, Clone)]
pub struct SavedPlan {
    /// Who saved it, and when.
    pub head: PlanHead,
    /// Its steps.
    pub resources: Vec<Planned>,
    /// The plugins that its resources move to another version of.
    pub versions: Vec<VersionChange>,
    /// What changes apart from resources: outputs, tags, and which parameters are hidden.
    pub other_changes: Vec<String>,
    /// What it gives the stack.
    pub sources: Sources,
}

/// What a stack is given, with the values of hidden parameters masked.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sources {
    /// The template.
    pub template: Value,
    /// The template as it was written, unless a hidden parameter has a default there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template_text: Option<String>,
    /// The environment, with the parameters.
    pub environment: Environment,
    /// The files.
    pub files: BTreeMap<String, String>,
}

/// A revision, and what the stack had been given by then.
#[derive(Debug, Clone)]
pub struct RevisionView {
    /// The operation.
    pub revision: Revision,
    /// Its template and parameters.
    pub sources: Sources,
}

/// A first template for objects that exist.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Generated {
    /// The template.
    pub template: Value,
    /// The id of each resource's object.
    pub imports: BTreeMap<String, String>,
    /// What must be put right by hand before an import of them changes nothing.
    pub warnings: Vec<String>,
}

/// The things that can happen to a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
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
