//! Indexed tables of records, with an undo list. Rows read from the log stay text until they are
//! used, so that opening a large cloud is quick.

use std::any::Any;
use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap};
use std::fmt::Display;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::time::Time;

/// Something that is stored.
pub(crate) trait Record:
    Clone + Serialize + DeserializeOwned + Send + Sync + 'static
{
    const TABLE: &'static str;

    fn id(&self) -> &str;

    /// The index entries, made with [`key`], under which this record is found.
    fn keys(&self) -> Vec<String> {
        Vec::new()
    }
}

/// An index entry. Every record is also found under `key("id", its id)` and under `""`.
pub(crate) fn key(field: &str, value: impl Display) -> String {
    format!("{field}={value}")
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Row {
    /// Its place in the order of creation.
    serial: u64,
    keys: Vec<String>,
    text: Box<RawValue>,
    #[serde(skip)]
    parsed: OnceCell<Arc<dyn Any + Send + Sync>>,
}

/// A table, an id, and the row that now stands there.
pub(super) type Change<'a> = (Cow<'a, str>, Cow<'a, str>, Option<Cow<'a, Row>>);

#[derive(Clone, Default)]
struct Table {
    rows: BTreeMap<String, Row>,
    order: BTreeMap<u64, String>,
    index: HashMap<String, BTreeSet<u64>>,
}

impl Table {
    fn replace(&mut self, id: &str, row: Option<Row>) -> Option<Row> {
        let old = self.rows.remove(id);
        if let Some(old) = &old {
            self.order.remove(&old.serial);
            for key in &old.keys {
                if self
                    .index
                    .get_mut(key)
                    .is_some_and(|set| set.remove(&old.serial) && set.is_empty())
                {
                    self.index.remove(key);
                }
            }
        }
        if let Some(row) = row {
            self.order.insert(row.serial, id.to_owned());
            for key in &row.keys {
                self.index.entry(key.clone()).or_default().insert(row.serial);
            }
            self.rows.insert(id.to_owned(), row);
        }
        old
    }

    /// The serial under `key` that follows `after` in the given direction.
    fn step(&self, key: &str, after: Option<u64>, backwards: bool) -> Option<u64> {
        fn end(mut serials: impl DoubleEndedIterator<Item = u64>, backwards: bool) -> Option<u64> {
            if backwards { serials.next_back() } else { serials.next() }
        }
        let start = after.map_or(Unbounded, Excluded);
        let range = if backwards { (Unbounded, start) } else { (start, Unbounded) };
        if key.is_empty() {
            end(self.order.range(range).map(|(serial, _)| *serial), backwards)
        } else if let Some(id) = key.strip_prefix("id=") {
            let serial = self.rows.get(id)?.serial;
            std::ops::RangeBounds::contains(&range, &serial).then_some(serial)
        } else {
            end(self.index.get(key)?.range(range).copied(), backwards)
        }
    }
}

#[derive(Default)]
pub(crate) struct Db {
    /// The instant at which the present change happens.
    pub now: Time,
    tables: HashMap<String, Table>,
    last_serial: u64,
    undo: Vec<(&'static str, String, Option<Row>)>,
    damage: Cell<Option<String>>,
}

impl Db {
    /// A copy, made between transactions.
    pub(super) fn fork(&self) -> Self {
        Self { tables: self.tables.clone(), last_serial: self.last_serial, ..Self::default() }
    }

    pub fn get<T: Record>(&self, id: &str) -> Option<Arc<T>> {
        self.parse(self.tables.get(T::TABLE)?.rows.get(id)?)
    }

    /// A copy to change and [`put`](Self::put) back.
    pub fn copy<T: Record>(&self, id: &str) -> Option<T> {
        self.get(id).map(Arc::unwrap_or_clone)
    }

    pub fn serial<T: Record>(&self, id: &str) -> Option<u64> {
        Some(self.tables.get(T::TABLE)?.rows.get(id)?.serial)
    }

    /// The records with this index entry, oldest first.
    pub fn find<T: Record>(&self, field: &str, value: impl Display) -> Vec<Arc<T>> {
        self.walk(vec![key(field, value)], None, false).collect()
    }

    pub fn first<T: Record>(&self, field: &str, value: impl Display) -> Option<Arc<T>> {
        self.walk(vec![key(field, value)], None, false).next()
    }

    pub fn count<T: Record>(&self, field: &str, value: impl Display) -> usize {
        let serials =
            self.tables.get(T::TABLE).and_then(|table| table.index.get(&key(field, value)));
        serials.map_or(0, BTreeSet::len)
    }

    pub fn all<T: Record>(&self) -> impl Iterator<Item = Arc<T>> + '_ {
        self.walk(vec![String::new()], None, false)
    }

    /// The records under any of `keys`, once each, by age, starting past the serial `after`.
    pub fn walk<T: Record>(
        &self,
        keys: Vec<String>,
        after: Option<u64>,
        newest_first: bool,
    ) -> impl Iterator<Item = Arc<T>> + '_ {
        let table = self.tables.get(T::TABLE);
        let head = move |key: String, after| {
            let serial = table?.step(&key, after, newest_first)?;
            Some((if newest_first { serial } else { u64::MAX - serial }, serial, key))
        };
        let mut heads: BinaryHeap<_> =
            keys.into_iter().filter_map(|key| head(key, after)).collect();
        let mut last = None;
        std::iter::from_fn(move || {
            loop {
                let (_, serial, key) = heads.pop()?;
                heads.extend(head(key, Some(serial)));
                if last.replace(serial) != Some(serial) {
                    return self.get(table?.order.get(&serial)?);
                }
            }
        })
    }

    /// The records whose ids start with `prefix`, in the order of their ids.
    pub fn with_prefix<'a, T: Record>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = Arc<T>> + 'a {
        let rows = self.tables.get(T::TABLE).into_iter();
        rows.flat_map(move |table| table.rows.range::<str, _>((Included(prefix), Unbounded)))
            .take_while(move |(id, _)| id.starts_with(prefix))
            .filter_map(|(_, row)| self.parse(row))
    }

    pub fn put<T: Record>(&mut self, record: T) -> Arc<T> {
        let record = Arc::new(record);
        let serial = self.serial::<T>(record.id()).unwrap_or(self.last_serial + 1);
        match to_raw_value(&*record) {
            Ok(text) => {
                let parsed = OnceCell::from(Arc::clone(&record) as Arc<dyn Any + Send + Sync>);
                self.change(
                    T::TABLE,
                    record.id(),
                    Some(Row { serial, keys: record.keys(), text, parsed }),
                );
            }
            Err(error) => self.damage.set(Some(format!("{}: {error}", T::TABLE))),
        }
        record
    }

    /// Changes a record, if it exists.
    pub fn edit<T: Record>(&mut self, id: &str, change: impl FnOnce(&mut T)) {
        if let Some(mut record) = self.copy(id) {
            change(&mut record);
            self.put(record);
        }
    }

    pub fn remove<T: Record>(&mut self, id: &str) {
        self.change(T::TABLE, id, None);
    }

    /// Removes every record with this index entry.
    pub fn remove_all<T: Record>(&mut self, field: &str, value: impl Display) {
        for record in self.find::<T>(field, value) {
            self.remove::<T>(record.id());
        }
    }

    /// Runs `work`, and undoes its changes if it fails.
    pub fn attempt<T, E>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let mark = self.undo.len();
        work(self).inspect_err(|_| self.roll_back(mark))
    }

    fn parse<T: Record>(&self, row: &Row) -> Option<Arc<T>> {
        if row.parsed.get().is_none() {
            match serde_json::from_str::<T>(row.text.get()) {
                Ok(record) => drop(row.parsed.set(Arc::new(record))),
                Err(error) => self.damage.set(Some(format!("{}: {error}", T::TABLE))),
            }
        }
        Arc::clone(row.parsed.get()?).downcast().ok()
    }

    fn change(&mut self, table: &'static str, id: &str, row: Option<Row>) {
        let old = self.replace(table, id, row);
        self.undo.push((table, id.to_owned(), old));
    }

    pub(super) fn replace(&mut self, table: &str, id: &str, row: Option<Row>) -> Option<Row> {
        self.last_serial = self.last_serial.max(row.as_ref().map_or(0, |row| row.serial));
        self.tables.entry(table.to_owned()).or_default().replace(id, row)
    }

    pub(super) fn roll_back(&mut self, mark: usize) {
        for (table, id, row) in self.undo.split_off(mark).into_iter().rev() {
            self.replace(table, &id, row);
        }
    }

    pub(super) fn commit(&mut self) {
        self.undo.clear();
    }

    pub(super) fn take_damage(&self) -> Option<String> {
        self.damage.take()
    }

    /// What has changed since the last commit.
    pub(super) fn changes(&self) -> Vec<Change<'_>> {
        let touched: BTreeSet<_> =
            self.undo.iter().map(|(table, id, _)| (*table, id.as_str())).collect();
        let row = |table, id| self.tables.get(table)?.rows.get(id).map(Cow::Borrowed);
        touched.into_iter().map(|(table, id)| (table.into(), id.into(), row(table, id))).collect()
    }

    /// The changes that make this state from nothing.
    pub(super) fn contents(&self) -> impl Iterator<Item = Change<'_>> {
        self.tables.iter().flat_map(|(name, table)| {
            table
                .rows
                .iter()
                .map(move |(id, row)| (name.into(), id.into(), Some(Cow::Borrowed(row))))
        })
    }

    pub(super) fn row_count(&self) -> usize {
        self.tables.values().map(|table| table.rows.len()).sum()
    }
}
