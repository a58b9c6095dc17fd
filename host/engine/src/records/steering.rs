//! What an operation is told beside its template: which incarnations move, which objects are
//! imported, and what it may destroy. A path is the names from the root stack down, joined by slashes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ids::ResourceId;
use crate::text::is_default;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Steering {
    /// The path at which each of these incarnations is to end up.
    #[serde(skip_serializing_if = "is_default")]
    destinations: BTreeMap<ResourceId, String>,
    /// The same, the other way round.
    #[serde(skip_serializing_if = "is_default")]
    arrivals: BTreeMap<String, ResourceId>,
    /// The id of the object that the resource at each of these paths takes over.
    #[serde(skip_serializing_if = "is_default")]
    pub imports: BTreeMap<String, String>,
    /// Imported incarnations whose objects stay in the cloud if they leave.
    #[serde(skip_serializing_if = "is_default")]
    pub lent: BTreeSet<ResourceId>,
    /// For a saved plan: the worst that may be done to each incarnation, and to all that it holds.
    #[serde(skip_serializing_if = "is_default")]
    pub reviewed: Option<BTreeMap<ResourceId, Harm>>,
}

/// What can cost an incarnation its data, the lesser first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Harm {
    /// It is rebuilt or overwritten.
    Wipe,
    /// It is deleted, replaced or forgotten.
    End,
}

impl Steering {
    pub fn destinations(&self) -> &BTreeMap<ResourceId, String> {
        &self.destinations
    }

    pub fn arrival_at(&self, path: &str) -> Option<&ResourceId> {
        self.arrivals.get(path)
    }

    /// Sends an incarnation to a path, unless either is spoken for. Says whether it did.
    pub fn send(&mut self, id: &ResourceId, path: &str) -> bool {
        let is_free = !self.destinations.contains_key(id) && !self.arrivals.contains_key(path);
        if is_free {
            self.destinations.insert(id.clone(), path.to_owned());
            self.arrivals.insert(path.to_owned(), id.clone());
        }
        is_free
    }

    pub fn recall(&mut self, id: &ResourceId) {
        if let Some(path) = self.destinations.remove(id) {
            self.arrivals.remove(&path);
        }
    }

    /// None for an operation like any other.
    pub fn unless_plain(self) -> Option<Arc<Self>> {
        (self != Self::default()).then(|| Arc::new(self))
    }

    /// What still holds once the operation has committed.
    pub fn for_clean_up(&self) -> Self {
        Self { reviewed: self.reviewed.clone(), ..Self::default() }
    }
}

/// The moves and imports that have been asked for since a root stack last committed. A rollback
/// undoes them, and another try goes on with them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Unsettled {
    #[serde(skip_serializing_if = "is_default")]
    pub moves: BTreeMap<ResourceId, Move>,
    #[serde(skip_serializing_if = "is_default")]
    pub imports: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Move {
    /// The path at the last commit.
    pub from: String,
    pub to: String,
}

impl Unsettled {
    /// The path that each moved incarnation had at the last commit.
    pub fn homes(&self) -> BTreeMap<ResourceId, String> {
        self.moves.iter().map(|(id, it)| (id.clone(), it.from.clone())).collect()
    }

    /// The steering of a rollback.
    pub fn way_back(&self) -> Steering {
        let mut steering = Steering::default();
        for (id, Move { from, .. }) in &self.moves {
            steering.send(id, from);
        }
        steering
    }
}

/// What follows an outer path in a path that is within it: nothing, or a slash and names. The empty
/// path is that of the root stack.
pub(crate) fn within<'a>(path: &'a str, outer: &str) -> Option<&'a str> {
    path.strip_prefix(outer).filter(|it| outer.is_empty() || it.is_empty() || it.starts_with('/'))
}

/// The path that a resource had before some moves were made together. None if another had its path.
pub(crate) fn before_moves(path: &str, moves: &[Move]) -> Option<String> {
    let nearest = |end: fn(&Move) -> &str| {
        let around = moves.iter().filter_map(|it| Some((within(path, end(it))?, it)));
        around.min_by_key(|(rest, _)| rest.len())
    };
    match (nearest(|it| &it.to), nearest(|it| &it.from)) {
        (Some((rest, moved)), _) => Some(format!("{}{rest}", moved.from)),
        (None, Some(_)) => None,
        (None, None) => Some(path.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_goes_back_by_the_nearest_move_around_it() {
        let pairs = [("db", "store"), ("disk", "store/data"), ("a", "b"), ("b", "a"), ("x", "y")];
        let moves = pairs.map(|(from, to)| Move { from: from.into(), to: to.into() });
        for (path, before) in [
            ("store/server", Some("db/server")),
            ("store/data", Some("disk")),
            ("storeroom", Some("storeroom")),
            ("a", Some("b")),
            ("x", None),
            ("db/new", None),
        ] {
            assert_eq!(before_moves(path, &moves).as_deref(), before, "{path}");
        }
    }
}
