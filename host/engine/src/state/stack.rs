//! One stack in memory, and the incarnations of its resources.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use cresset_store::Batch;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::texts::{Digest, Texts};
use super::{Compiled, Order};
use crate::budget::{Charge, Tab};
use crate::ids::{DefinitionId, OperationId, ResourceId, StackId};
use crate::locks::Locks;
use crate::records::{Entry, Holding, ResourceRecord, StackRecord, keys};

/// A stack's record and its resources. Change them through a [`Context`](super::Context).
pub(crate) struct Stack {
    pub id: StackId,
    record: Mutex<Arc<StackRecord>>,
    /// The incarnations of each name, oldest first.
    incarnations: Mutex<HashMap<String, Vec<Arc<Incarnation>>>>,
    /// Whoever works on a resource holds its name, so that a new operation takes
    /// over each one only when an older operation's task has ended.
    pub names: Locks,
    /// The blueprint of a definition, with that definition's id.
    pub compiled: Mutex<Option<(DefinitionId, Arc<Compiled>)>>,
    /// Held while that is being compiled, so that it is compiled once.
    pub compiling: tokio::sync::Mutex<()>,
    /// The names that have required each incarnation, once that has been asked.
    requirers: Mutex<Option<HashMap<ResourceId, BTreeSet<String>>>>,
    /// The id of the last operation that a task of this host began to run.
    pub started: Mutex<Option<OperationId>>,
    /// The definition that its last forward phase on this host headed for, and the order of that.
    pub order: Mutex<Option<Order>>,
    pub(super) texts: Mutex<Texts>,
    changed: Notify,
}

impl Stack {
    /// A stack with no resources.
    pub fn new(record: StackRecord) -> Self {
        Self {
            id: record.id.clone(),
            record: Mutex::new(Arc::new(record)),
            incarnations: Mutex::default(),
            names: Locks::default(),
            compiled: Mutex::default(),
            compiling: Default::default(),
            requirers: Mutex::default(),
            started: Mutex::default(),
            order: Mutex::default(),
            texts: Mutex::default(),
            changed: Notify::new(),
        }
    }

    pub fn record(&self) -> Arc<StackRecord> {
        self.record.lock().clone()
    }

    pub fn set_record(&self, record: StackRecord) {
        *self.record.lock() = Arc::new(record);
        self.changed.notify_waiters();
    }

    /// Takes on a stored record, if that has left a definition which this one still has.
    pub(super) fn catch_up(&self, stored: StackRecord, left: &DefinitionId) {
        let mut record = self.record.lock();
        if record.definition == *left && stored.definition != *left {
            *record = Arc::new(stored);
        }
    }

    /// Waits until `test` finds something in the record.
    pub async fn until<T>(&self, test: impl Fn(&StackRecord) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = test(&self.record()) {
                return found;
            }
            changed.await;
        }
    }

    /// Adds an incarnation, which is stored when it is first changed.
    pub fn add(&self, record: impl Into<Arc<ResourceRecord>>) -> Arc<Incarnation> {
        let incarnation = Arc::new(Incarnation::new(record));
        let mut incarnations = self.incarnations.lock();
        let named = incarnations.entry(incarnation.name.clone()).or_default();
        named.insert(named.partition_point(|other| other.id < incarnation.id), incarnation.clone());
        incarnation
    }

    pub(super) fn remove(&self, incarnation: &Incarnation, batch: &mut Batch) {
        batch.delete(keys::resources(&self.id) + &incarnation.id);
        let holdings = std::mem::take(&mut incarnation.latest.lock().holdings);
        holdings.iter().for_each(|holding| batch.delete(holding.key(&incarnation.id)));
        let texts = std::mem::take(&mut incarnation.latest.lock().texts);
        self.texts.lock().release(texts, &self.id, batch);
        let mut incarnations = self.incarnations.lock();
        let Some(named) = incarnations.get_mut(&incarnation.name) else { return };
        named.retain(|other| other.id != incarnation.id);
        if named.is_empty() {
            incarnations.remove(&incarnation.name);
        }
    }

    /// Whether the incarnation has been neither deleted nor moved.
    pub fn holds(&self, incarnation: &Incarnation) -> bool {
        self.own_copy(incarnation).is_some()
    }

    pub(super) fn own_copy(&self, incarnation: &Incarnation) -> Option<Arc<Incarnation>> {
        let incarnations = self.incarnations.lock();
        incarnations
            .get(&incarnation.name)?
            .iter()
            .find(|other| std::ptr::eq(&***other, incarnation))
            .cloned()
    }

    /// The incarnations that have child stacks, in no particular order.
    pub fn holders(&self) -> Vec<Arc<ResourceRecord>> {
        let incarnations = self.incarnations.lock();
        let records = incarnations.values().flatten().map(|incarnation| incarnation.record());
        records.filter(|record| record.kept.child.is_some()).collect()
    }

    /// The names whose current incarnations require this one.
    pub fn requirers_of(&self, id: &ResourceId) -> Vec<String> {
        let mut requirers = self.requirers.lock();
        let all = requirers.get_or_insert_with(|| {
            let mut all = HashMap::new();
            self.incarnations().iter().for_each(|it| note_requirer(&mut all, &it.record()));
            all
        });
        let requires =
            |name: &&String| self.current(name).is_some_and(|it| it.record().requires.contains(id));
        all.get(id).into_iter().flatten().filter(requires).cloned().collect()
    }

    /// Keeps up with a record that has changed.
    pub(super) fn note(&self, record: &ResourceRecord) {
        if let Some(all) = &mut *self.requirers.lock() {
            note_requirer(all, record);
        }
    }

    /// The incarnations of a name, oldest first.
    pub fn named(&self, name: &str) -> Vec<Arc<Incarnation>> {
        self.incarnations.lock().get(name).cloned().unwrap_or_default()
    }

    /// The incarnations of some names.
    pub fn all_named(&self, names: &BTreeSet<String>) -> Vec<Arc<Incarnation>> {
        names.iter().flat_map(|name| self.named(name)).collect()
    }

    /// The incarnation that a name means, or meant until it left the template.
    pub fn current(&self, name: &str) -> Option<Arc<Incarnation>> {
        self.named(name).into_iter().rfind(|incarnation| incarnation.is_current())
    }

    /// How many names have an incarnation.
    pub fn name_count(&self) -> usize {
        self.incarnations.lock().len()
    }

    /// Every incarnation, oldest first.
    pub fn incarnations(&self) -> Vec<Arc<Incarnation>> {
        let mut incarnations: Vec<_> =
            self.incarnations.lock().values().flatten().cloned().collect();
        incarnations.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        incarnations
    }

    /// The incarnation that each name means, oldest first.
    pub fn current_incarnations(&self) -> Vec<Arc<Incarnation>> {
        let mut incarnations = self.incarnations();
        incarnations.retain(|incarnation| incarnation.is_current());
        incarnations
    }
}

fn note_requirer(all: &mut HashMap<ResourceId, BTreeSet<String>>, record: &ResourceRecord) {
    for id in &record.requires {
        if !all.get(id).is_some_and(|names| names.contains(&record.name)) {
            all.entry(id.clone()).or_default().insert(record.name.clone());
        }
    }
}

/// One incarnation in memory.
pub(crate) struct Incarnation {
    pub id: ResourceId,
    pub name: String,
    /// Held while its task is being run, so that whoever else comes to finish it only waits.
    pub working: tokio::sync::Mutex<()>,
    latest: Mutex<Latest>,
    changed: Notify,
}

struct Latest {
    record: Arc<ResourceRecord>,
    /// Journal entries that the record already reflects. They go to the store
    /// together with it, whoever writes it.
    unwritten: Vec<Entry>,
    charge: Option<Charge>,
    /// The long texts of the record as it is stored.
    texts: Vec<Digest>,
    /// What the index of holders shows of it.
    holdings: Vec<Holding>,
}

impl Incarnation {
    pub fn new(record: impl Into<Arc<ResourceRecord>>) -> Self {
        let record = record.into();
        Self {
            id: record.id.clone(),
            name: record.name.clone(),
            working: Default::default(),
            latest: Mutex::new(Latest {
                record,
                unwritten: Vec::new(),
                charge: None,
                texts: Vec::new(),
                holdings: Vec::new(),
            }),
            changed: Notify::new(),
        }
    }

    pub fn record(&self) -> Arc<ResourceRecord> {
        self.latest.lock().record.clone()
    }

    pub fn is_current(&self) -> bool {
        !self.latest.lock().record.life.is_superseded()
    }

    /// Waits until `test` finds something in the record.
    pub async fn until<T>(&self, test: impl Fn(&ResourceRecord) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = test(&self.record()) {
                return found;
            }
            changed.await;
        }
    }

    /// Changes the record and its journal in memory, as one step.
    pub fn amend<T>(&self, change: impl FnOnce(&mut ResourceRecord, &mut Vec<Entry>) -> T) -> T {
        let latest = &mut *self.latest.lock();
        let value = change(Arc::make_mut(&mut latest.record), &mut latest.unwritten);
        self.changed.notify_waiters();
        value
    }

    /// Charges for the record as it is now.
    pub(super) fn charge_to(&self, tab: &Arc<Tab>) {
        let latest = &mut *self.latest.lock();
        latest.charge.get_or_insert_with(|| tab.no_charge()).resize(latest.record.weight());
    }

    /// The same for one that has been read from the store with these texts. Gives its weight.
    pub(super) fn note_stored(
        &self,
        texts: Vec<Digest>,
        tab: &Arc<Tab>,
    ) -> crate::error::Result<usize> {
        let latest = &mut *self.latest.lock();
        (latest.texts, latest.holdings) = (texts, latest.record.ledger.holdings());
        let weight = latest.record.weight();
        latest.charge.insert(tab.no_charge()).resize_for_stored(weight).map(|()| weight)
    }

    pub fn has_unwritten(&self) -> bool {
        !self.latest.lock().unwritten.is_empty()
    }

    /// Puts the record in a batch, with the journal entries that led to it.
    pub(super) fn save(&self, stack: &Stack, batch: &mut Batch) {
        let latest = &mut *self.latest.lock();
        let entries = std::mem::take(&mut latest.unwritten);
        if !entries.is_empty()
            && let Some(progress) = Arc::make_mut(&mut latest.record).life.progress_mut()
        {
            batch.put(keys::journal(&self.id, progress.segments), &entries);
            progress.segments += 1;
        }
        let (mut record, texts) = (latest.record.clone(), &mut *stack.texts.lock());
        let former = std::mem::take(&mut latest.texts);
        if record.has_long_texts() {
            latest.texts = texts.take_from(Arc::make_mut(&mut record), &stack.id, batch);
        }
        texts.release(former, &stack.id, batch);
        batch.put(keys::resources(&stack.id) + &self.id, &*record);

        let before = std::mem::replace(&mut latest.holdings, record.ledger.holdings());
        if before != latest.holdings {
            let gone = before.iter().filter(|holding| !latest.holdings.contains(holding));
            gone.for_each(|holding| batch.delete(holding.key(&self.id)));
            for new in latest.holdings.iter().filter(|holding| !before.contains(holding)) {
                let holder = new.clone().held_by(&stack.record(), &self.id, Timestamp::now());
                batch.put(new.key(&self.id), &holder);
            }
        }
    }
}
