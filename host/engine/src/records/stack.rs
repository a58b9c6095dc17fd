//! The records of a stack: its state, its definition and its snapshots.

use std::collections::BTreeSet;

use cresset_template::{Environment, Facade, Hook};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;
use crate::{Action, Failure, Settings, Status, Tenant};

/// A stack's state. It stays small however many resources the stack has.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StackRecord {
    /// Its id. Later stacks have greater ids.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Where it lives.
    pub tenant: Tenant,
    /// The id of the user who created it.
    pub owner_id: String,
    /// That user's name.
    pub owner_name: String,
    /// The id of the root stack, which is its own if it is not nested.
    pub root_id: String,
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

    /// The id of the definition that it has or is heading for.
    pub(crate) definition: String,
    /// The id of the last definition that it reached, to which a rollback returns.
    pub(crate) last_good: Option<String>,
    /// The latest operation, which is under way if the status says so.
    pub(crate) operation: Operation,
    /// The rights to act for its users. The last is in use.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) delegations: Vec<Delegation>,
}

impl StackRecord {
    /// A root stack that no operation has been launched on.
    pub(crate) fn unbegun(
        id: String,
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
            definition: String::new(),
            last_good: None,
            operation: Operation::new(String::new(), Goal::Create, 0),
            delegations: Vec::new(),
        }
    }

    /// The stack and resource that hold it, if it is nested.
    pub fn parent(&self) -> Option<&Parent> {
        self.parents.last()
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

    /// Its ARN, which is what a template's reference to a nested stack gives.
    pub fn arn(&self) -> String {
        format!("arn:openstack:heat::{}:stacks/{}/{}", self.tenant.project_id, self.name, self.id)
    }

    /// The names of the resources that lead from the root to it.
    pub fn path(&self) -> Vec<String> {
        self.parents.iter().map(|parent| parent.resource_name.clone()).collect()
    }

    /// Whether it is meant to hold no resource at all, whatever its definition says.
    pub(crate) fn is_emptied(&self) -> bool {
        match self.operation.goal {
            Goal::Delete | Goal::Abandon => true,
            Goal::Rollback => self.last_good.is_none(),
            _ => false,
        }
    }
}

/// The resource that holds a nested stack.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    /// The id of the stack that the resource is in.
    pub stack_id: String,
    /// That stack's name.
    pub stack_name: String,
    /// The resource's name.
    pub resource_name: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Delegation {
    pub user_id: String,
    pub value: Value,
}

/// One run of a stack towards a goal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub id: String,
    pub goal: Goal,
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
}

impl Operation {
    pub fn new(id: String, goal: Goal, deadline: u64) -> Self {
        Self {
            id,
            goal,
            deadline,
            first_event: 0,
            request: None,
            hooks: Vec::new(),
            failure: None,
            rolled_back: None,
            taking: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Goal {
    Create,
    Adopt,
    Update { converge: bool },
    Rollback,
    Restore { snapshot: String },
    Delete,
    Abandon,
    Check,
    Suspend,
    Resume,
    Snapshot { snapshot: String },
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
    pub files: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub facade: Option<Facade>,
    /// Parameters that the parent built from secrets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sensitive_parameters: BTreeSet<String>,
    /// The parent's secrets, which may stand anywhere in the template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secrets: Vec<String>,
    /// If a plugin wrote this template or one above it: the texts in it that
    /// the user is known to have written. Only those can name a child's types.
    #[serde(default, skip_serializing_if = "is_default")]
    pub vouched: Option<BTreeSet<String>>,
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
    pub id: String,
    /// The name that the user gave it.
    pub name: Option<String>,
    /// Its action is `Snapshot`, or `Delete` once it is being deleted.
    pub status: Status,
    /// Why it has that status.
    pub reason: String,
    /// When it was begun.
    pub created_at: Timestamp,
    pub(crate) definition: String,
}
