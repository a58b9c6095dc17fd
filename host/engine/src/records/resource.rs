//! The record of one incarnation of a resource. A replacement is a new incarnation
//! under the same name, so the old one can be deleted last or brought back.

use cresset_contract::{Method, Object, Owned};
use cresset_sandbox::ResourceType;
use cresset_template::{DeletionPolicy, Hook};
use jiff::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Running, Task, is_default, new_id};
use crate::{Failure, Status};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ResourceRecord {
    pub id: String,
    pub name: String,
    /// As the template writes it.
    pub type_name: String,
    pub driver: Driver,
    pub status: Status,
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub updated_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub standing: Standing,
    /// Why it has its status, where that is more than a change of state.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: Option<Failure>,
    /// It has failed without being touched, so it is as good as before.
    #[serde(default, skip_serializing_if = "is_default")]
    pub intact: bool,
    /// Its create or adoption has succeeded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub made: bool,
    /// The last operation that gave it its status. A resumed operation passes it by.
    #[serde(default, skip_serializing_if = "is_default")]
    pub operation: Option<String>,
    /// The last operation that restored its data.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restored_by: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub handover: Handover,
    #[serde(default, skip_serializing_if = "is_default")]
    pub running: Option<Box<Running>>,
    /// Grows when its status or metadata changes, for peers that wait on it.
    #[serde(default)]
    pub revision: u64,

    /// With defaults, and as the plugin translated them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub properties: Object,
    /// A digest of the properties as the template gave them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fingerprint: Option<String>,
    /// A digest of how the template words it: its type, values and `depends_on`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wording: Option<String>,
    /// The properties of an update that failed, which may hold in part.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempted: Option<Box<Object>>,
    /// Texts that its plugin put in the properties. They give it no rights.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unvouched: Vec<String>,
    /// Names in the properties, each with the id that it was found to mean. The
    /// object stays referred to when it is renamed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub found: Vec<(String, String)>,
    /// Pointers to the properties that are built from secrets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sensitive: Vec<String>,
    /// Those secrets, and the ones that the plugin concealed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secrets: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub template_metadata: Object,
    #[serde(default, skip_serializing_if = "is_default")]
    pub update_policy: Object,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deletion_policy: DeletionPolicy,
    #[serde(default, skip_serializing_if = "is_default")]
    pub external_id: Option<String>,
    /// Kept here so that a delete never needs the template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hooks: Vec<Hook>,
    /// The ids of the incarnations that must outlive it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requires: Vec<String>,
    /// The names of the siblings that its properties refer to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub peers: Vec<String>,

    #[serde(default, skip_serializing_if = "is_default")]
    pub physical_id: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reference: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attributes: Object,
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: Object,
    #[serde(default, skip_serializing_if = "is_default")]
    pub plugin_metadata: Object,
    /// What the last check found changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drift: Vec<Drift>,

    /// The cloud objects that it owns, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ledger: Vec<Owned>,
    /// Ids that left the ledger. They may still carry its marker, and are no twins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spared: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubts: Vec<Doubt>,
    /// The id of its child stack.
    #[serde(default, skip_serializing_if = "is_default")]
    pub child: Option<String>,
    /// The access key of its guest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guest: Option<String>,
    /// The ids of the software configs and deployments that it made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub software: Vec<String>,
    /// The server id whose deployments show in its metadata.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deployments_to: Option<String>,
    /// The positions of the messages that wait in its inbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inbox: std::ops::Range<u64>,
}

impl ResourceRecord {
    /// An incarnation that nothing has been done to.
    pub fn new(name: &str, type_name: &str, driver: Driver) -> Self {
        Self {
            id: new_id(),
            name: name.to_owned(),
            type_name: type_name.to_owned(),
            driver,
            status: Status::INIT,
            created_at: Timestamp::now(),
            updated_at: None,
            standing: Standing::Current,
            cause: None,
            intact: false,
            made: false,
            operation: None,
            restored_by: None,
            handover: Handover::None,
            running: None,
            revision: 0,
            properties: Object::new(),
            fingerprint: None,
            wording: None,
            attempted: None,
            unvouched: Vec::new(),
            found: Vec::new(),
            sensitive: Vec::new(),
            secrets: Vec::new(),
            template_metadata: Object::new(),
            update_policy: Object::new(),
            deletion_policy: DeletionPolicy::default(),
            external_id: None,
            hooks: Vec::new(),
            requires: Vec::new(),
            peers: Vec::new(),
            physical_id: None,
            reference: None,
            attributes: Object::new(),
            data: Object::new(),
            plugin_metadata: Object::new(),
            drift: Vec::new(),
            ledger: Vec::new(),
            spared: Vec::new(),
            doubts: Vec::new(),
            child: None,
            guest: None,
            software: Vec::new(),
            deployments_to: None,
            inbox: 0..0,
        }
    }

    /// What `get_resource` gives.
    pub fn reference(&self) -> &str {
        self.reference.as_deref().or(self.physical_id.as_deref()).unwrap_or(&self.name)
    }

    /// Whether a failure may have left it unfit for use.
    pub fn is_broken(&self) -> bool {
        self.status.is_failed() && !self.intact
    }

    /// Whether it failed before anything was made for it.
    pub fn is_untouched(&self) -> bool {
        !self.made && self.intact
    }

    /// The status reason, in the words that Heat's clients look for.
    pub fn reason(&self) -> String {
        self.cause.as_ref().map_or_else(|| "state changed".to_owned(), Failure::to_string)
    }

    /// Whether it is a snapshot's part, and no resource of the template.
    pub fn is_saved(&self) -> bool {
        matches!(self.standing, Standing::Saved { .. })
    }

    /// The doubts that no task is going to settle.
    pub fn open_doubts(&self) -> Vec<Doubt> {
        let is_open = |doubt: &&Doubt| !doubt.settled && self.running.is_none();
        self.doubts.iter().filter(is_open).cloned().collect()
    }

    /// Notes that the requests in doubt with a marker may have made objects of a kind. One such
    /// as Nova's createImage does not say what it makes, and may make several kinds.
    pub fn watch_for(&mut self, kind: &str, marker: &str) {
        let mut watched = None;
        let mut is_watched = false;
        for doubt in self.doubts.iter_mut().filter(|it| it.marker.as_deref() == Some(marker)) {
            is_watched |= doubt.kind.get_or_insert_with(|| kind.to_owned()) == kind;
            watched = Some(doubt.clone());
        }
        if let Some(doubt) = watched.filter(|_| !is_watched) {
            let kind = Some(kind.to_owned());
            let id = format!("{}/{}", doubt.id, self.doubts.len());
            self.doubts.push(Doubt { id, kind, may_leak: false, settled: true, ..doubt });
        }
    }

    /// Its task, if it has one.
    pub fn task(&self) -> Option<&Task> {
        self.running.as_ref().map(|running| &running.task)
    }

    /// Adds an object to the ledger, once.
    pub fn own(&mut self, object: Owned) {
        if self.ledger.contains(&object) {
            return;
        }
        if let Some(running) = &mut self.running {
            running.made.push(object.clone());
        }
        self.ledger.push(object);
    }

    /// Takes an object out of the ledger.
    pub fn release(&mut self, object: &Owned) {
        /// Bounds the record. An id only matters while a request is in doubt.
        const MOST_SPARED: usize = 256;

        let Some(position) = self.ledger.iter().position(|owned| owned == object) else { return };
        let object = self.ledger.remove(position);
        if self.spared.len() == MOST_SPARED {
            self.spared.remove(0);
        }
        self.spared.push(object.id.clone());
        if let Some(running) = &mut self.running {
            running.released.push(object);
        }
    }
}

/// What carries out a resource's tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Driver {
    Plugin(PluginPin),
    /// A nested template, which the host applies as a child stack.
    Template,
}

/// The exact component that last wrote a resource's state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PluginPin {
    pub type_name: String,
    pub version: Version,
    pub digest: String,
}

impl From<&ResourceType> for PluginPin {
    fn from(plugin: &ResourceType) -> Self {
        Self {
            type_name: plugin.manifest.name.clone(),
            version: plugin.version.clone(),
            digest: plugin.digest.clone(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    /// It is what its name means in the template.
    #[default]
    Current,
    /// Another has taken over. It is deleted when the update has succeeded.
    Replaced,
    /// It is what a snapshot saved of a resource, and owns the objects made for that.
    Saved { snapshot: String, saved: Box<Value> },
}

/// How far an incarnation has let go of what a successor needs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Handover {
    #[default]
    None,
    Begun,
    Done,
}

/// A mutating request with no recorded answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    /// Its id within the resource.
    pub id: String,
    /// The service that it was for.
    pub service: String,
    /// Its method.
    pub method: Method,
    /// Its path.
    pub path: String,
    /// When it was sent.
    pub sent_at: Timestamp,
    /// The marker that it carried, by which what it made can be found.
    #[serde(default, skip_serializing_if = "is_default")]
    pub marker: Option<String>,
    /// The kind of object that it may have made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: Option<String>,
    /// It may have made an object that deleting the resource would leave behind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_leak: bool,
    /// The plugin found out what happened. It is kept to sweep for a late twin.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) settled: bool,
}

impl Doubt {
    /// Whether the host can look for what it made.
    pub(crate) fn is_sweepable(&self) -> bool {
        self.marker.is_some() && self.kind.is_some()
    }
}

/// A property whose value in the cloud is not the template's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    /// The property.
    pub property: String,
    /// What the template says, with secrets masked.
    pub expected: Value,
    /// What the cloud has, with secrets masked.
    pub actual: Value,
}

/// Where an incarnation is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub root_id: String,
    pub stack_id: String,
    pub resource_name: String,
    pub resource_id: String,
}

impl Location {
    pub fn of(stack: &super::StackRecord, cell: &crate::state::Cell) -> Self {
        Self {
            root_id: stack.root_id.clone(),
            stack_id: stack.id.clone(),
            resource_name: cell.name.clone(),
            resource_id: cell.id.clone(),
        }
    }
}
