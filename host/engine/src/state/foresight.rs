//! What a preview has worked out so far, so that it can evaluate the template as the update
//! will. Nothing here is stored.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cresset_contract::{Claim, Effects};
use parking_lot::Mutex;

use super::{Compiled, Order, Spot, Stack};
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
    /// What it is told of the objects that it watches may change.
    pub has_news: bool,
    /// The reference of a replacement that keeps the name of the one before it.
    pub reference: Option<String>,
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
    /// The claims that creates and updates will ask for: each key with its values. A key has several
    /// while an incarnation that has let go of it may yet take it back.
    pub wanted: HashMap<String, HashSet<String>>,
    /// They are replaced only to free a fixed claim that they stop asking for.
    pub forfeited: HashSet<ResourceId>,
}

pub(crate) struct Foresight {
    /// The update starts from what the cloud has.
    pub converges: bool,
    pub rolls_back: bool,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    resources: HashMap<StackId, HashMap<String, Foreseen>>,
    /// The incarnations that will be deleted.
    leaving: HashSet<ResourceId>,
    /// The physical ids and references that no resource will have any more.
    expiring: HashSet<String>,
    /// The physical ids of the objects whose update may change others' attributes.
    spreading: HashSet<String>,
    /// The references of objects that are yet to be made, which the cloud may not know.
    promised: HashSet<String>,
    orders: HashMap<StackId, Order>,
    /// The resources that will ask for a claim on an object, by its id.
    claimants: HashMap<String, Vec<Spot>>,
}

impl Foresight {
    pub fn new(converges: bool, rolls_back: bool) -> Self {
        Self { converges, rolls_back, known: Mutex::default() }
    }

    pub fn of(&self, stack: &StackId, resource: &str) -> Option<Foreseen> {
        self.known.lock().resources.get(stack)?.get(resource).cloned()
    }

    pub fn foresee(&self, stack: &StackId, resource: &str, foreseen: Foreseen) {
        let known = &mut *self.known.lock();
        if let Some(record) = &foreseen.record {
            known.leaving.remove(&record.id);
            known.expiring.remove(record.reference());
            if foreseen.effects.as_ref().is_some_and(|effects| !effects.contained) {
                known.spreading.extend(record.kept.physical_id.clone());
            }
        }
        known.promised.extend(foreseen.reference.clone());
        known.resources.entry(stack.clone()).or_default().insert(resource.to_owned(), foreseen);
    }

    /// Notes that an incarnation will be deleted.
    pub fn dismiss(&self, record: &ResourceRecord) {
        let known = &mut *self.known.lock();
        known.leaving.insert(record.id.clone());
        // A reference that is a name, as a key pair's is, may well be the successor's too.
        if record.ledger.has_id(record.reference())
            && uuid::Uuid::try_parse(record.reference()).is_ok()
        {
            known.expiring.insert(record.reference().to_owned());
        }
    }

    pub fn has_leavers(&self) -> bool {
        !self.known.lock().leaving.is_empty()
    }

    pub fn is_leaving(&self, id: &ResourceId) -> bool {
        self.known.lock().leaving.contains(id)
    }

    /// Whether a text holds the id of an object that will be deleted.
    pub fn is_expiring(&self, text: &str) -> bool {
        let known = self.known.lock();
        let is_separator = |c: char| !c.is_ascii_hexdigit() && c != '-';
        text.split(is_separator).any(|word| known.expiring.contains(word))
    }

    pub fn is_promised(&self, reference: &str) -> bool {
        self.known.lock().promised.contains(reference)
    }

    pub fn note_order(&self, stack: &StackId, order: Order) {
        self.known.lock().orders.insert(stack.clone(), order);
    }

    pub fn order_of(&self, stack: &StackId) -> Option<Order> {
        self.known.lock().orders.get(stack).cloned()
    }

    /// Notes that a resource will ask for these claims.
    pub fn note_claims(&self, claimant: &Spot, wanted: &[Claim]) {
        let claimants = &mut self.known.lock().claimants;
        for id in wanted.iter().flat_map(|claim| &claim.on) {
            claimants.entry(id.clone()).or_default().push(claimant.clone());
        }
    }

    pub fn claimants_on(&self, id: &str) -> Vec<Spot> {
        self.known.lock().claimants.get(id).cloned().unwrap_or_default()
    }

    pub fn is_spreading(&self, physical_id: &str) -> bool {
        self.known.lock().spreading.contains(physical_id)
    }
}
