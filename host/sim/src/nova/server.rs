//! A server's record and its states.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Flavor;
use super::disks::Disk;
use super::nics::Nic;
use crate::state::{Db, Record, key};
use crate::time::Time;
use crate::wire::{Call, Caller, Refusal};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum VmState {
    #[default]
    Building,
    Active,
    Stopped,
    Paused,
    Suspended,
    Resized,
    ShelvedOffloaded,
    Error,
    Deleted,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    Spawning,
    Deleting,
    #[serde(rename = "powering-off")]
    PoweringOff,
    #[serde(rename = "powering-on")]
    PoweringOn,
    Rebooting,
    RebootingHard,
    Pausing,
    Unpausing,
    Suspending,
    Resuming,
    Shelving,
    Unshelving,
    ResizePrep,
    ResizeReverting,
    Rebuilding,
    ImageUploading,
}

impl fmt::Display for VmState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Server {
    pub id: String,
    pub project: String,
    pub user: String,
    pub name: String,
    pub hostname: String,
    pub description: Option<String>,
    pub state: VmState,
    pub task: Option<Task>,
    pub locked: bool,
    /// None if it boots from a volume.
    pub image: Option<String>,
    pub flavor: Flavor,
    /// What it was before a resize that is yet to be confirmed.
    pub before_resize: Option<(Flavor, VmState)>,
    pub key_name: Option<String>,
    pub user_data: Option<String>,
    pub metadata: BTreeMap<String, String>,
    pub tags: Vec<String>,
    pub config_drive: bool,
    pub auto_disk_config: bool,
    pub access_ipv4: String,
    pub access_ipv6: String,
    pub group: Option<String>,
    pub hints: BTreeMap<String, Value>,
    pub nics: Vec<Nic>,
    pub disks: Vec<Disk>,
    pub fault: Option<String>,
    pub created: Time,
    pub updated: Time,
    pub launched: Option<Time>,
}

impl Record for Server {
    const TABLE: &'static str = "servers";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        if self.is_deleted() {
            return vec![key("deleted from", &self.project)];
        }
        let tags = self.tags.iter().map(|tag| key("tag", tag));
        tags.chain(self.group.iter().map(|group| key("group", group)))
            .chain([
                key("project", &self.project),
                key("flavor", format!("{}/{}", self.project, self.flavor.id)),
            ])
            .collect()
    }
}

impl Server {
    pub(super) fn visible(db: &Db, caller: &Caller, id: &str) -> Result<Self, Refusal> {
        let found = db
            .copy::<Self>(id)
            .filter(|server| caller.owns(&server.project) && !server.is_deleted());
        found.ok_or_else(|| Refusal::missing("Instance", id))
    }

    /// Whether any server's root disk was made from this image.
    pub fn any_runs(db: &Db, image: &str) -> bool {
        db.all::<Self>().any(|it| !it.is_deleted() && it.image.as_deref() == Some(image))
    }

    /// A deleted server is kept for a while, for `changes-since` and as a page's marker.
    pub fn is_deleted(&self) -> bool {
        self.state == VmState::Deleted
    }

    pub fn status(&self) -> &'static str {
        match (self.state, self.task) {
            (VmState::Active, Some(Task::Rebooting)) => "REBOOT",
            (_, Some(Task::RebootingHard)) => "HARD_REBOOT",
            (_, Some(Task::Rebuilding)) => "REBUILD",
            (_, Some(Task::ResizePrep)) => "RESIZE",
            (_, Some(Task::ResizeReverting)) => "REVERT_RESIZE",
            (VmState::Building, _) => "BUILD",
            (VmState::Active, _) => "ACTIVE",
            (VmState::Stopped, _) => "SHUTOFF",
            (VmState::Paused, _) => "PAUSED",
            (VmState::Suspended, _) => "SUSPENDED",
            (VmState::Resized, _) => "VERIFY_RESIZE",
            (VmState::ShelvedOffloaded, _) => "SHELVED_OFFLOADED",
            (VmState::Error, _) => "ERROR",
            (VmState::Deleted, _) => "DELETED",
        }
    }

    pub(super) fn require_unlocked(&self, call: &Call) -> Result<(), Refusal> {
        if self.locked && !call.caller.is_admin() {
            Err(Refusal::conflict(format!("Instance {} is locked", self.id)))
        } else {
            Ok(())
        }
    }

    /// Refuses unless it is unlocked, idle, and in one of these states.
    pub(super) fn require(
        &self,
        call: &Call,
        action: &str,
        states: &[VmState],
    ) -> Result<(), Refusal> {
        self.require_unlocked(call)?;
        self.require_state(action, states)?;
        match self.task {
            Some(task) => Err(self.conflict(action, format!("task_state {task}"))),
            None if self.launched.is_none() => {
                Err(self.conflict(action, "a state of never having been launched".into()))
            }
            None => Ok(()),
        }
    }

    pub(super) fn require_state(&self, action: &str, states: &[VmState]) -> Result<(), Refusal> {
        if states.contains(&self.state) {
            Ok(())
        } else {
            Err(self.conflict(action, format!("vm_state {}", self.state)))
        }
    }

    fn conflict(&self, action: &str, condition: String) -> Refusal {
        Refusal::conflict(format!(
            "Cannot '{action}' instance {} while it is in {condition}",
            self.id
        ))
    }

    /// Its owner, on whose behalf Nova calls the other services.
    pub(super) fn owner(&self) -> Caller {
        Caller {
            is_trusted: false,
            user: self.user.clone(),
            project: self.project.clone(),
            roles: vec!["member".into()],
        }
    }

    pub(super) fn save(mut self, db: &mut Db) {
        self.updated = db.now;
        db.put(self);
    }
}
