//! The records of a stack: its state, its definition and its snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cresset_sandbox::Versions;
use cresset_template::{Environment, Facade, Hook};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::delegation::Delegations;
use super::resource::ResourceRecord;
use super::revision::{Provenance, Revision};
use super::steering::{Steering, Unsettled};
use super::task::{Cause, Goal};
use super::transit::{Past, Transit};
use crate::caller::{Caller, Tenant};
use crate::error::Failure;
use crate::ids::{DefinitionId, Epoch, FilesId, OperationId, SnapshotId, StackId, TaskId};
use crate::requests::Settings;
use crate::status::Status;
use crate::text::is_default;

/// A stack's state. It stays small however many resources the stack has.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StackRecord {
    /// Its id. Later stacks have greater ids, but for those that came from Heat.
    pub id: StackId,
    /// Its name.
    pub name: String,
    /// Where it lives.
    pub tenant: Tenant,
    /// The id of the user who created it.
    pub owner_id: String,
    /// That user's name.
    pub owner_name: String,
    /// The id of the root stack, which is its own if it is not nested.
    pub root_id: StackId,
    /// The stacks above it, from the root down.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parents: Vec<Parent>,
    /// The template's description.
    pub description: String,
    /// Its status.
    pub status: Status,
    /// Why it has that status. It holds no secret.
    pub reason: String,
    /// What the user set.
    pub settings: Settings,
    /// When it was created.
    pub created_at: Timestamp,
    /// When its latest operation after the first began.
    pub updated_at: Option<Timestamp>,
    /// When its delete completed.
    pub deleted_at: Option<Timestamp>,
    /// Its move from or to Heat, if it is a root stack and that is under way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transit: Option<Transit>,

    /// The id of the definition that it has or is heading for.
    pub(crate) definition: DefinitionId,
    /// The id of the last definition that was committed, to which a rollback returns.
    pub(crate) last_good: Option<DefinitionId>,
    /// The settings that went with that one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) good_settings: Option<Settings>,
    /// The plugins of its definition, and of the last one that was committed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) versions: Versions,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) good_versions: Versions,
    /// Kept for a root stack only.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) epoch: Epoch,
    /// How many signals have been handled in or below it since its resources' metadata was
    /// last evaluated.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) signals_unseen: u64,
    /// The latest operation, which is under way if the status says so.
    pub(crate) operation: Operation,
    /// A root stack's rights to act for its users.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) delegations: Delegations,
    /// How many of a root stack's revisions came before its latest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) earlier_revisions: u64,
    /// Grows with all that makes a root stack's saved plans stale.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) changes: u64,
    /// Since a root stack's last commit, a user has changed one of its nested stacks by itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_changed_apart: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unsettled: Unsettled,
    /// The protected paths of a root stack, each with the time since when. The empty one is its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) protected: BTreeMap<String, Timestamp>,
}

impl StackRecord {
    /// A root stack that no operation has been launched on.
    pub(crate) fn unbegun(
        id: StackId,
        name: String,
        tenant: Tenant,
        (owner_id, owner_name): (String, String),
        settings: Settings,
    ) -> Self {
        Self {
            root_id: id.clone(),
            id,
            name,
            tenant,
            owner_id,
            owner_name,
            parents: Vec::new(),
            description: String::new(),
            status: Status::INIT,
            reason: String::new(),
            settings,
            created_at: Timestamp::now(),
            updated_at: None,
            deleted_at: None,
            transit: None,
            definition: DefinitionId::default(),
            last_good: None,
            good_settings: None,
            versions: Versions::new(),
            good_versions: Versions::new(),
            epoch: Epoch::default(),
            signals_unseen: 0,
            operation: Operation::new(OperationId::default(), Goal::Create, 0),
            delegations: Delegations::default(),
            earlier_revisions: 0,
            changes: 0,
            is_changed_apart: false,
            unsettled: Unsettled::default(),
            protected: BTreeMap::new(),
        }
    }

    /// A child has no tags, and only the root rolls back.
    pub(crate) fn nested_settings(&self) -> Settings {
        Settings { timeout_mins: self.settings.timeout_mins, ..Settings::default() }
    }

    /// The first record of the child stack of one of this stack's resources.
    pub(crate) fn nested(&self, resource: &ResourceRecord) -> Self {
        let mut parents = self.parents.clone();
        parents.push(Parent {
            stack_id: self.id.clone(),
            stack_name: self.name.clone(),
            resource_name: resource.name.clone(),
        });
        let name = resource.physical_name(self);
        let (id, settings) = (StackId::generate(), self.nested_settings());
        let owner = (self.owner_id.clone(), self.owner_name.clone());
        let unbegun = Self::unbegun(id, name, self.tenant.clone(), owner, settings);
        Self { root_id: self.root_id.clone(), parents, ..unbegun }
    }

    /// The same with the id, the name and the age that its export from Heat has.
    pub(crate) fn like_export(self, export: &Value) -> Self {
        let (Some(id), Some(name)) = (export["id"].as_str(), export["name"].as_str()) else {
            return self;
        };
        let root_id = if self.parents.is_empty() { id.into() } else { self.root_id };
        let past = Past::in_entry(export, Past::OF_STACK);
        let created_at = past.map_or(self.created_at, |past| past.created_at);
        Self { id: id.into(), name: name.to_owned(), root_id, created_at, ..self }
    }

    /// The end of its keys in its tenant's lists, which are in the order of age. Our own ids begin
    /// with their time, and Heat's get it put before them.
    pub(crate) fn place_in_lists(&self) -> String {
        if uuid::Uuid::try_parse(&self.id).is_ok_and(|id| id.get_version_num() == 7) {
            return self.id.to_string();
        }
        let time = self.created_at.as_millisecond().max(0);
        format!("{:08x}-{:04x}/{}", time >> 16, time & 0xffff, self.id)
    }

    /// The stack and resource that hold it, if it is nested.
    pub fn parent(&self) -> Option<&Parent> {
        self.parents.last()
    }

    /// Whether it can act with nobody logged in, for as long as it lives.
    pub fn has_trust(&self) -> bool {
        self.delegations.of_stack().is_some_and(|it| !it.is_token)
    }

    /// What made its latest operation fail.
    pub fn failure(&self) -> Option<&Failure> {
        self.operation.failure.as_ref()
    }

    /// What made it roll back, if its latest operation is a rollback.
    pub fn rolled_back(&self) -> Option<&Failure> {
        self.operation.rolled_back.as_ref()
    }

    /// The sequence of the event that began its latest operation.
    pub fn first_event(&self) -> u64 {
        self.operation.first_event
    }

    /// Whether its latest operation was stopped, and not rolled back.
    pub fn was_cancelled(&self) -> bool {
        self.operation.was_cancelled
    }

    /// Whether its latest operation has reached its definition, and has only the clean-up left.
    pub fn has_committed(&self) -> bool {
        self.operation.has_committed
    }

    /// Whether a caller's request is a repeat of the one that began its latest operation.
    pub(crate) fn has_answered(&self, caller: &Caller) -> bool {
        caller.request.is_some() && self.operation.request == caller.request
    }

    /// Its latest operation, as history shows it.
    pub(crate) fn revision(&self) -> Revision {
        let mut provenance = self.operation.provenance.clone();
        if self.updated_at.is_none() {
            let (id, name) = (self.owner_id.clone(), self.owner_name.clone());
            provenance.author.get_or_insert(super::Author { id, name });
        }
        Revision {
            number: self.earlier_revisions + 1,
            began_at: self.updated_at.unwrap_or(self.created_at),
            status: self.status,
            reason: self.reason.clone(),
            provenance,
            settings: self.settings.clone(),
            definition: self.definition.clone(),
            epoch: self.epoch,
            is_unsettled: !is_default(&self.unsettled),
        }
    }

    /// Its ARN, which is what a template's reference to a nested stack gives.
    pub fn arn(&self) -> String {
        format!("arn:openstack:heat::{}:stacks/{}/{}", self.tenant.project_id, self.name, self.id)
    }

    /// The names of the resources that lead from the root to it.
    pub fn path(&self) -> Vec<String> {
        self.parents.iter().map(|parent| parent.resource_name.clone()).collect()
    }

    pub(crate) fn is_being_abandoned(&self) -> bool {
        self.operation.goal == Goal::Abandon && self.status.is_in_progress()
    }

    /// Whether it is meant to hold no resource at all, whatever its definition says.
    pub(crate) fn is_emptied(&self) -> bool {
        match self.operation.goal {
            Goal::Delete | Goal::Abandon => true,
            Goal::Rollback => self.last_good.is_none() && self.parent().is_none(),
            _ => false,
        }
    }
}

/// The resource that holds a nested stack.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    /// The id of the stack that the resource is in.
    pub stack_id: StackId,
    /// That stack's name.
    pub stack_name: String,
    /// The resource's name.
    pub resource_name: String,
}

/// One run of a stack towards a goal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub id: OperationId,
    pub goal: Goal,
    /// For a nested stack: the task of its holder that began it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task: Option<TaskId>,
    /// The root stack's operation that it is part of. None for what a signal has set off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Option<OperationId>,
    /// It deletes what it replaces or drops. Otherwise that is left to the root stack.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commits: bool,
    /// Its forward phase is over, and there is no way back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_committed: bool,
    /// It began on the resources of a create that never succeeded. A rollback would delete them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_no_way_back: bool,
    /// It was stopped, and not rolled back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_cancelled: bool,
    /// The names of the resources that it leaves as they are.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held: BTreeSet<String>,
    /// If it is for some resources only, their names. The others are neither made nor changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub only: Option<BTreeSet<String>>,
    /// It goes on with the definition of the operation before it, and so looks at no other resource.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_sequel: bool,
    /// Milliseconds since the epoch, so that a restart does not extend it.
    pub deadline: u64,
    #[serde(default)]
    pub first_event: u64,
    /// The client's id for the request that began it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub request: Option<String>,
    /// The hooks that its resources have reached.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hooks: Vec<HookState>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure: Option<Failure>,
    /// In a rollback, the failure that caused it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rolled_back: Option<Failure>,
    /// The snapshot that a root stack is taking, whose status follows the stack's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taking: Option<Snapshot>,
    /// A nested stack's has only the author.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provenance: Provenance,
    /// A root stack's holds for the whole tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steering: Option<Arc<Steering>>,
}

impl Operation {
    /// An operation on a root stack.
    pub fn new(id: OperationId, goal: Goal, deadline: u64) -> Self {
        Self {
            origin: Some(id.clone()),
            task: None,
            commits: true,
            has_committed: false,
            has_no_way_back: false,
            was_cancelled: false,
            held: BTreeSet::new(),
            only: None,
            is_sequel: false,
            id,
            goal,
            deadline,
            first_event: 0,
            request: None,
            hooks: Vec::new(),
            failure: None,
            rolled_back: None,
            taking: None,
            provenance: Provenance::default(),
            steering: None,
        }
    }

    /// Whether a resource is none of its business.
    pub fn leaves_out(&self, name: &str) -> bool {
        self.only.as_ref().is_some_and(|only| !only.contains(name))
    }

    /// The names of the only resources that it need look at, if it is a sequel.
    pub fn sequel_for(&self) -> Option<&BTreeSet<String>> {
        self.only.as_ref().filter(|_| self.is_sequel)
    }

    /// What its tasks are part of.
    pub fn cause(&self) -> Cause {
        let (operation, origin) = (Some(self.id.clone()), self.origin.clone());
        Cause { operation, origin, goal: self.goal.clone(), deadline: self.deadline }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HookState {
    pub resource: String,
    pub type_name: String,
    pub hook: Hook,
    pub cleared: bool,
}

/// All that a stack's blueprint is compiled from. It never changes once stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub template: Source,
    pub environment: Environment,
    /// The id of the root stack's set of files.
    pub files: FilesId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub facade: Option<Facade>,
    /// Parameters that the parent built from secrets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sensitive_parameters: BTreeSet<String>,
    /// In a template that a plugin wrote: pointers to the properties, of any member, that the
    /// parent built from secrets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sensitive_properties: BTreeSet<String>,
    /// The parent's secrets, which may stand anywhere in the template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secrets: Vec<String>,
    /// If a plugin wrote this template or one above it: the texts in it that
    /// the user is known to have written. Only those can name a child's types.
    #[serde(default, rename = "vouched", skip_serializing_if = "is_default")]
    pub user_texts: Option<BTreeSet<String>>,
    /// It is known to have no immutable parameter, so an update need not compile it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_all_mutable: bool,
    /// The plugins that were current when a user submitted it. It is read with those, whatever is
    /// installed later.
    #[serde(default, skip_serializing_if = "is_default")]
    pub versions: Versions,
    /// The parameters that earlier definitions hid. Their values can outlast them, in an environment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub once_hidden: BTreeSet<String>,
    /// In a reader's plan: the parameters whose values nothing may give away.
    #[serde(skip)]
    pub guarded: Option<BTreeSet<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Text { name: String, text: String },
    File(String),
}

/// A root stack's definition and its resources' data at one time.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    /// Its id.
    pub id: SnapshotId,
    /// The name that the user gave it.
    pub name: Option<String>,
    /// Its action is `Snapshot`, or `Delete` once it is being deleted.
    pub status: Status,
    /// Why it has that status.
    pub reason: String,
    /// When it was begun.
    pub created_at: Timestamp,
    pub(crate) definition: DefinitionId,
    /// The number of the revision that took it, and the stack's epoch then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) taken_in: Option<(u64, Epoch)>,
}
