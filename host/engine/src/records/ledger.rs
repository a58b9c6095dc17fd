//! The cloud objects that an incarnation owns, and the requests that may have made others.

use cresset_contract::{Method, Owned};
use serde::{Deserialize, Serialize};

use super::doubt::Doubt;
use crate::text::{digest, is_default};

/// Bounds a record. A released id only matters while a request is in doubt.
const MOST_RELEASED: usize = 256;

/// Bounds a record too.
const MOST_PATHS: usize = 8;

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
    /// Digests of the paths that it has set last, each with that of the latest request to it.
    #[serde(skip_serializing_if = "is_default")]
    pub last_set: Vec<(String, String)>,
}

fn is_setter(request: &Doubt) -> bool {
    matches!(request.method, Method::Put | Method::Patch)
}

impl Ledger {
    pub fn has_id(&self, id: &str) -> bool {
        self.objects.iter().any(|owned| owned.id == id)
    }

    /// Whether the object with this id was in it, and is no more.
    pub fn is_released(&self, id: &str) -> bool {
        self.released.iter().any(|released| released == id) && !self.has_id(id)
    }

    /// Whether nothing in the cloud can be its incarnation's doing.
    pub fn is_blank(&self) -> bool {
        !self.has_written && self.doubts.is_empty() && self.objects.is_empty()
    }

    /// Whether a request sets what its path was last set to. Then no read can show that it has landed.
    /// It may do so too if its path has had to make room for others.
    pub fn is_repeat(&self, request: &Doubt) -> bool {
        let path = digest(&request.path);
        match self.last_set.iter().find(|(other, _)| *other == path) {
            Some((_, sent)) => *sent == request.contents.digest,
            None => self.last_set.len() == MOST_PATHS && is_setter(request),
        }
    }

    fn note_set(&mut self, request: &Doubt) {
        if !is_setter(request) {
            return;
        }
        let path = digest(&request.path);
        self.last_set.retain(|(other, _)| *other != path);
        if self.last_set.len() == MOST_PATHS {
            self.last_set.remove(0);
        }
        self.last_set.push((path, request.contents.digest.clone()));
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

    /// Notes that a request is about to be sent, which may be the last one in doubt again.
    pub fn note_sending(&mut self, next: Doubt, now: u64) {
        for doubt in self.doubts.iter_mut().filter(|it| it.settled && it.contents == next.contents)
        {
            doubt.is_resent = true;
        }
        self.drop_settled(now);
        self.doubts.push(next);
    }

    /// Takes away the doubt of a request that has been answered. If that was a copy, and has
    /// been refused, then whatever is found from here on is the first request's doing.
    pub fn note_answer(&mut self, id: &str, is_success: bool) {
        let Some(position) = self.doubts.iter().position(|doubt| doubt.id == id) else { return };
        let answered = self.doubts.remove(position);
        if is_success {
            self.has_written = true;
            self.note_set(&answered);
        }
        let copies = self.doubts.iter().filter(|it| it.contents == answered.contents);
        let Some(latest) = copies.map(|it| it.sent_at).max().filter(|_| !is_success) else {
            return;
        };
        let originals =
            self.doubts.iter_mut().filter(|it| it.sent_at == latest && it.is_sweepable());
        originals.for_each(|original| original.is_resent = false);
    }

    /// Notes that the plugin has dealt with its latest request in doubt.
    pub fn settle(&mut self) {
        let Some(latest) = self.doubts.iter_mut().rfind(|doubt| !doubt.settled) else { return };
        (latest.settled, self.has_written) = (true, true);
        let latest = latest.clone();
        self.note_set(&latest);
        if latest.ends_at == 0 {
            self.doubts.retain(|doubt| doubt.id != latest.id);
        }
    }

    /// Notes that an object with a marker has been found, which no answered request has made.
    pub fn note_found(&mut self, marker: &str) {
        let is_its_cause = |it: &Doubt| it.marker.as_deref() == Some(marker) && !it.is_resent;
        let mut copies = Vec::from_iter(
            self.doubts.iter_mut().filter(|it| it.marker.as_deref() == Some(marker)),
        );
        // It may as well have come from an earlier copy, and then the latest is still to land.
        let latest = copies.iter().map(|doubt| doubt.ends_at).max().unwrap_or(0);
        copies.iter_mut().for_each(|it| it.ends_at = if it.is_resent { latest } else { 0 });
        self.doubts.retain(|doubt| !(doubt.settled && is_its_cause(doubt)));
    }

    /// Drops the settled doubts that can do no more, and have nothing to sweep for.
    pub fn drop_settled(&mut self, now: u64) {
        self.doubts.retain(|doubt| !doubt.settled || doubt.is_sweepable() || doubt.is_open(now));
    }

    /// Drops a doubt, and as many more that are watching for the same as it takes to make `count`.
    pub fn drop_doubts(&mut self, first: &Doubt, count: usize) {
        self.doubts.retain(|doubt| doubt.id != first.id);
        let is_like = |it: &mut Doubt| it.marker == first.marker && it.kind == first.kind;
        self.doubts.extract_if(.., is_like).take(count.saturating_sub(1)).for_each(drop);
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
        if let Some(doubt) = watched.filter(|doubt| !is_watched && doubt.ends_at != 0) {
            let kind = Some(kind.to_owned());
            let id = format!("{}/{}", doubt.id, self.doubts.len());
            self.doubts.push(Doubt { id, kind, may_leak: false, settled: true, ..doubt });
        }
    }
}
