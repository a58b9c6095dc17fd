//! A root stack's history: who began each operation, how it ended, and what it was given.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::steering::Move;
use crate::caller::Caller;
use crate::ids::{DefinitionId, Epoch};
use crate::requests::Settings;
use crate::status::{Action, State, Status};
use crate::text::is_default;

/// The user behind an operation or an event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    /// Their id.
    pub id: String,
    /// Their name at the time.
    pub name: String,
}

/// What history says of an operation from its start.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// None for what a signal has set off.
    #[serde(skip_serializing_if = "is_default")]
    pub author: Option<Author>,
    /// The id under which the request was answered and logged.
    #[serde(skip_serializing_if = "is_default")]
    pub request_id: Option<String>,
    /// What it changes, in a few words each. They hold no value.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<String>,
    /// The moves that its commit made final.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) moved: Vec<Move>,
    /// The imports that its commit let go of, as a way back does.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) released: Vec<Released>,
}

impl Provenance {
    /// That of an operation which a caller begins.
    pub(crate) fn of(caller: &Caller) -> Self {
        let identity = caller.session.identity();
        let author = Author { id: identity.user_id.clone(), name: identity.user_name.clone() };
        let request_id = caller.logged_as.as_ref().or(caller.request.as_ref()).cloned();
        Self { author: Some(author), request_id, ..Self::default() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Released {
    /// At the commit before.
    pub path: String,
    pub id: String,
    /// The epoch in which it was imported.
    pub born: Epoch,
}

/// One operation on a root stack. The latest is in the stack's own record until the next begins.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revision {
    /// From 1.
    pub number: u64,
    /// When it began.
    pub began_at: Timestamp,
    /// How it ended, or that it is under way.
    pub status: Status,
    /// Why.
    pub reason: String,
    /// Who asked for what.
    pub provenance: Provenance,
    /// The stack's settings.
    pub settings: Settings,
    pub(crate) definition: DefinitionId,
    /// The stack's epoch at its end.
    pub(crate) epoch: Epoch,
    /// It ended with moves or imports that were not final.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_unsettled: bool,
}

impl Revision {
    /// Whether it headed for a definition, unlike a check or a suspend.
    pub fn is_defining(&self) -> bool {
        use Action::{Adopt, Create, Restore, Rollback, Update};
        matches!(self.status.action, Create | Adopt | Update | Rollback | Restore)
    }

    /// Whether it reached its definition. The rollback of a create reaches none.
    pub(crate) fn is_good(&self) -> bool {
        let is_empty = self.status.action == Action::Rollback && self.epoch.0 == 0;
        self.is_defining() && self.status.state == State::Complete && !is_empty
    }
}

/// A definition as history keeps it. Its texts are stored apart, once for all that share them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Archive {
    pub template_name: String,
    pub template: ArchivedText,
    /// As JSON.
    pub environment: ArchivedText,
    pub files: BTreeMap<String, ArchivedText>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ArchivedText {
    /// Its key ends in this and not in the digest, against which a secret could be guessed.
    pub id: String,
    pub digest: String,
    pub bytes: usize,
}

impl Archive {
    pub fn texts(&self) -> impl Iterator<Item = &ArchivedText> {
        self.files.values().chain([&self.template, &self.environment])
    }
}
