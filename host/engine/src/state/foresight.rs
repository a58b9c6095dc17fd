//! What a preview has worked out so far, so that it can evaluate the template as the update
//! will. Nothing here is stored.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cresset_contract::Effects;
use parking_lot::Mutex;

use super::{Compiled, Stack};
use crate::ids::{ResourceId, StackId};
use crate::records::ResourceRecord;

/// What one resource will be, as far as can be told.
#[derive(Clone, Default)]
pub(crate) struct Foreseen {
    /// The incarnation that it will be. None for one that is yet to be made.
    pub record: Option<Arc<ResourceRecord>>,
    /// The effects of its update, if its plugin will be asked for one.
    pub effects: Option<Arc<Effects>>,
    /// Its `refreshed` attributes will be asked for again.
    pub is_stale: bool,
    /// Its child stack, stored or not, and the definition that it is heading for.
    pub child: Option<(Arc<Stack>, Arc<Compiled>)>,
}

/// What the rest of an operation will do to the incarnations that exist.
#[derive(Default)]
pub(crate) struct Outlook {
    /// Their plugins will have nothing to do.
    pub untouched: HashSet<ResourceId>,
    /// They will be deleted. For those that hold data, that is certain.
    pub leaving: HashSet<ResourceId>,
    /// The claims that creates and updates will ask for: each key with its value.
    pub wanted: HashMap<String, String>,
}

#[derive(Default)]
pub(crate) struct Foresight(Mutex<Known>);

#[derive(Default)]
struct Known {
    resources: HashMap<StackId, HashMap<String, Foreseen>>,
    /// The incarnations that will be deleted.
    leaving: HashSet<ResourceId>,
    /// The physical ids and references that no resource will have any more.
    expiring: HashSet<String>,
    /// The physical ids of the objects whose update may change others' attributes.
    spreading: HashSet<String>,
}

impl Foresight {
    pub fn of(&self, stack: &StackId, resource: &str) -> Option<Foreseen> {
        self.0.lock().resources.get(stack)?.get(resource).cloned()
    }

    pub fn foresee(&self, stack: &StackId, resource: &str, foreseen: Foreseen) {
        let known = &mut *self.0.lock();
        if let Some(record) = &foreseen.record {
            known.leaving.remove(&record.id);
            known.expiring.remove(record.reference());
            if foreseen.effects.as_ref().is_some_and(|effects| !effects.contained) {
                known.spreading.extend(record.kept.physical_id.clone());
            }
        }
        known.resources.entry(stack.clone()).or_default().insert(resource.to_owned(), foreseen);
    }

    /// Notes that an incarnation will be deleted.
    pub fn dismiss(&self, record: &ResourceRecord) {
        let known = &mut *self.0.lock();
        known.leaving.insert(record.id.clone());
        // A reference that is a name, as a key pair's is, may well be the successor's too.
        if record.ledger.has_id(record.reference())
            && uuid::Uuid::try_parse(record.reference()).is_ok()
        {
            known.expiring.insert(record.reference().to_owned());
        }
    }

    pub fn has_leavers(&self) -> bool {
        !self.0.lock().leaving.is_empty()
    }

    pub fn is_leaving(&self, id: &ResourceId) -> bool {
        self.0.lock().leaving.contains(id)
    }

    /// Whether a text holds the id of an object that will be deleted.
    pub fn is_expiring(&self, text: &str) -> bool {
        let known = self.0.lock();
        let is_separator = |c: char| !c.is_ascii_hexdigit() && c != '-';
        text.split(is_separator).any(|word| known.expiring.contains(word))
    }

    pub fn is_spreading(&self, physical_id: &str) -> bool {
        self.0.lock().spreading.contains(physical_id)
    }
}
