//! The stacks of one tree that are in memory, and the shelf where those of large trees rest.
//!
//! To read a large stack from the store and compile its template takes far longer than to show or
//! signal one of its resources. So its contents are kept for a while after each use. They are used
//! again only if the store's stamp shows that no host has worked on the stack since.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cresset_sandbox::{Catalog, Registry};
use parking_lot::Mutex;

use super::projects::Project;
use super::{Incarnation, Stack};
use crate::budget::Tab;
use crate::ids::{ResourceId, StackId};

/// A smaller tree is read again in a few milliseconds.
const LEAST_BYTES: u64 = 256 << 10;

/// For the whole shelf.
const MOST_BYTES: u64 = 384 << 20;

const KEPT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Contents {
    pub stacks: Mutex<HashMap<StackId, Arc<Stack>>>,
    /// The incarnations that have had requests in doubt, and may still have.
    pub doubtful: Mutex<HashMap<ResourceId, Arc<Incarnation>>>,
    /// Known once the first stack is.
    pub owner: OnceLock<Owner>,
}

/// Whose contents they are.
pub(super) struct Owner {
    pub project: Arc<Project>,
    pub tab: Arc<Tab>,
    /// The types that the project had when the first template was compiled.
    pub catalog: Arc<Catalog>,
}

impl Contents {
    fn bytes(&self) -> u64 {
        self.owner.get().map_or(0, |owner| owner.tab.bytes())
    }
}

struct Shelved {
    contents: Arc<Contents>,
    stamp: String,
    used_at: Instant,
}

#[derive(Default)]
pub(crate) struct Shelf(Mutex<HashMap<StackId, Shelved>>);

impl Shelf {
    /// A root stack's contents, unless they are out of date. Whoever will change them must also
    /// [take them off](Self::remove).
    pub(super) fn get(
        &self,
        root: &StackId,
        stamp: &str,
        types: &Registry,
    ) -> Option<Arc<Contents>> {
        let mut all = self.0.lock();
        let shelved = all.get_mut(root)?;
        let owner = shelved.contents.owner.get()?;
        let catalog = types.catalog(&owner.project.tenant.project_id);
        if shelved.stamp == stamp && Arc::ptr_eq(&owner.catalog, &catalog) {
            shelved.used_at = Instant::now();
            return Some(shelved.contents.clone());
        }
        drop(all);
        self.remove(root);
        None
    }

    pub(super) fn has(&self, root: &StackId) -> bool {
        self.0.lock().contains_key(root)
    }

    pub(super) fn remove(&self, root: &StackId) {
        // Freed after the lock has been.
        let _removed = self.0.lock().remove(root);
    }

    pub(super) fn put(&self, root: &StackId, stamp: String, contents: &Arc<Contents>) {
        if !(LEAST_BYTES..=MOST_BYTES).contains(&contents.bytes()) {
            return;
        }
        let shelved = Shelved { contents: contents.clone(), stamp, used_at: Instant::now() };
        let mut removed = Vec::new();
        let mut all = self.0.lock();
        removed.extend(all.insert(root.clone(), shelved));
        while all.values().map(|it| it.contents.bytes()).sum::<u64>() > MOST_BYTES {
            let oldest = all.iter().min_by_key(|(_, it)| it.used_at).map(|(id, _)| id.clone());
            removed.extend(oldest.and_then(|id| all.remove(&id)));
        }
    }

    pub fn drop_unused(&self) {
        let _unused = Vec::from_iter(self.0.lock().extract_if(|_, it| it.used_at.elapsed() > KEPT));
    }
}
