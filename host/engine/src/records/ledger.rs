//! The cloud objects that an incarnation owns, and the requests that may have made others.

use cresset_contract::{Method, Owned};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::is_default;

/// Bounds a record. A released id only matters while a request is in doubt.
const MOST_RELEASED: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    /// Oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub objects: Vec<Owned>,
    /// Ids that have left it. Their objects may still carry its marker, and are no twins.
    #[serde(skip_serializing_if = "is_default")]
    pub released: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub doubts: Vec<Doubt>,
    /// A request to change the cloud has succeeded, or may have.
    #[serde(skip_serializing_if = "is_default")]
    pub has_written: bool,
    /// Its latest delete has failed though the cloud was answering, as when an object is in use.
    #[serde(skip_serializing_if = "is_default")]
    pub was_refused: bool,
}

impl Ledger {
    pub fn has_id(&self, id: &str) -> bool {
        self.objects.iter().any(|owned| owned.id == id)
    }

    /// Whether nothing in the cloud can be its incarnation's doing.
    pub fn is_blank(&self) -> bool {
        !self.has_written && self.doubts.is_empty() && self.objects.is_empty()
    }

    /// Takes an object out, and says whether it was there.
    pub(super) fn release(&mut self, object: &Owned) -> bool {
        let Some(position) = self.objects.iter().position(|it| it == object) else { return false };
        if self.released.len() == MOST_RELEASED {
            self.released.remove(0);
        }
        self.released.push(self.objects.remove(position).id);
        true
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
