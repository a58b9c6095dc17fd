//! One stack in memory, and the incarnations of its resources.

use std::collections::HashMap;
use std::sync::Arc;

use cresset_store::Batch;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Compiled;
use crate::StackRecord;
use crate::records::{ResourceRecord, Standing, keys};
use crate::share::Locks;
use crate::task::journal::Entry;

/// A stack's record and its resources. Change them through a [`Context`](super::Context).
pub(crate) struct Stack {
    pub id: String,
    record: Mutex<Arc<StackRecord>>,
    /// The incarnations of each name, oldest first.
    cells: Mutex<HashMap<String, Vec<Arc<Cell>>>>,
    /// Whoever works on a resource holds its name, so that a new operation takes
    /// over each one only when an older operation's task has ended.
    pub names: Locks,
    /// The blueprint of a definition, with that definition's id.
    pub compiled: Mutex<Option<(String, Arc<Compiled>)>>,
    /// The id of the last operation that a task of this host began to run.
    pub started: Mutex<Option<String>>,
    changed: Notify,
}

impl Stack {
    pub fn new(
        record: StackRecord,
        resources: impl IntoIterator<Item = Arc<ResourceRecord>>,
    ) -> Self {
        let stack = Self {
            id: record.id.clone(),
            record: Mutex::new(Arc::new(record)),
            cells: Mutex::default(),
            names: Locks::default(),
            compiled: Mutex::default(),
            started: Mutex::default(),
            changed: Notify::new(),
        };
        for resource in resources {
            stack.add(resource);
        }
        stack
    }

    pub fn record(&self) -> Arc<StackRecord> {
        self.record.lock().clone()
    }

    pub fn set_record(&self, record: StackRecord) {
        *self.record.lock() = Arc::new(record);
        self.changed.notify_waiters();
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
    pub fn add(&self, record: impl Into<Arc<ResourceRecord>>) -> Arc<Cell> {
        let cell = Arc::new(Cell::new(record));
        self.cells.lock().entry(cell.name.clone()).or_default().push(cell.clone());
        cell
    }

    pub(super) fn remove(&self, cell: &Cell) {
        let mut cells = self.cells.lock();
        let Some(named) = cells.get_mut(&cell.name) else { return };
        named.retain(|other| other.id != cell.id);
        if named.is_empty() {
            cells.remove(&cell.name);
        }
    }

    /// Whether the incarnation has not been deleted.
    pub fn holds(&self, cell: &Cell) -> bool {
        let cells = self.cells.lock();
        cells.get(&cell.name).is_some_and(|named| named.iter().any(|other| other.id == cell.id))
    }

    /// The incarnations of a name, oldest first.
    pub fn incarnations(&self, name: &str) -> Vec<Arc<Cell>> {
        self.cells.lock().get(name).cloned().unwrap_or_default()
    }

    /// The incarnation that a name means.
    pub fn current(&self, name: &str) -> Option<Arc<Cell>> {
        self.incarnations(name).into_iter().rfind(|cell| cell.is_current())
    }

    /// Every incarnation, oldest first.
    pub fn cells(&self) -> Vec<Arc<Cell>> {
        let mut cells: Vec<_> = self.cells.lock().values().flatten().cloned().collect();
        cells.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        cells
    }

    /// The incarnation that each name means, oldest first.
    pub fn current_cells(&self) -> Vec<Arc<Cell>> {
        let mut cells = self.cells();
        cells.retain(|cell| cell.is_current());
        cells
    }
}

/// One incarnation in memory.
pub(crate) struct Cell {
    pub id: String,
    pub name: String,
    held: Mutex<Held>,
    changed: Notify,
}

struct Held {
    record: Arc<ResourceRecord>,
    /// Journal entries that the record already reflects. They go to the store
    /// together with it, whoever writes it.
    unwritten: Vec<Entry>,
}

impl Cell {
    pub fn new(record: impl Into<Arc<ResourceRecord>>) -> Self {
        let record = record.into();
        Self {
            id: record.id.clone(),
            name: record.name.clone(),
            held: Mutex::new(Held { record, unwritten: Vec::new() }),
            changed: Notify::new(),
        }
    }

    pub fn record(&self) -> Arc<ResourceRecord> {
        self.held.lock().record.clone()
    }

    pub fn is_current(&self) -> bool {
        self.held.lock().record.standing == Standing::Current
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
        let held = &mut *self.held.lock();
        let value = change(Arc::make_mut(&mut held.record), &mut held.unwritten);
        self.changed.notify_waiters();
        value
    }

    pub fn has_unwritten(&self) -> bool {
        !self.held.lock().unwritten.is_empty()
    }

    /// Puts the record in a batch, with the journal entries that led to it.
    pub(super) fn save(&self, stack_id: &str, batch: &mut Batch) {
        let held = &mut *self.held.lock();
        let entries = std::mem::take(&mut held.unwritten);
        if !entries.is_empty()
            && let Some(running) = &mut Arc::make_mut(&mut held.record).running
        {
            batch.put(keys::journal(&self.id, running.segments), &entries);
            running.segments += 1;
        }
        batch.put(keys::resources(stack_id) + &self.id, &*held.record);
    }
}
