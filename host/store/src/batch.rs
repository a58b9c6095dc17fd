//! What callers ask of the store: batches to write, and ranges to read.

use std::ops::Bound;

use serde::Serialize;

use crate::{Error, record};

/// The longest key, in bytes. PostgreSQL cannot index much more.
pub const MAX_KEY_BYTES: usize = 2048;

/// Changes that are written together or not at all. They take effect in the order of the calls.
#[derive(Default)]
pub struct Batch {
    pub(crate) changes: Vec<Change>,
    pub(crate) absent: Vec<String>,
    /// The first value or key that could not be taken. It fails the batch when that is submitted.
    pub(crate) invalid: Option<Error>,
}

pub(crate) enum Change {
    Put(String, Vec<u8>),
    Delete(String),
    DeletePrefix(String),
    /// Compresses whatever the key holds at that moment, and encrypts it with the current key.
    Reseal(String),
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a key's value. One that could not be read back, such as one deeper than
    /// [`MAX_DEPTH`](crate::MAX_DEPTH), fails the batch with [`Error::Record`].
    pub fn put<T: Serialize + ?Sized>(&mut self, key: impl Into<String>, value: &T) {
        let key = key.into();
        match record::encode(value) {
            Ok(json) if self.admits(&key) => self.changes.push(Change::Put(key, json)),
            Ok(_) => {}
            Err(problem) => self.reject(&key, problem),
        }
    }

    /// Removes a key, if it exists.
    pub fn delete(&mut self, key: impl Into<String>) {
        self.changes.push(Change::Delete(key.into()));
    }

    /// Removes every key that starts with `prefix`.
    pub fn delete_prefix(&mut self, prefix: impl Into<String>) {
        self.changes.push(Change::DeletePrefix(prefix.into()));
    }

    /// Fails the batch with [`Error::Conflict`] if the key exists before it. Of several batches that
    /// require a key to be absent and put it, on any hosts, one succeeds.
    pub fn require_absent(&mut self, key: impl Into<String>) {
        self.absent.push(key.into());
    }

    /// Whether the batch neither changes nor requires anything.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.absent.is_empty() && self.invalid.is_none()
    }

    /// The size of what the batch puts: its keys, and its values as JSON, before compression.
    pub fn bytes(&self) -> u64 {
        let size = |change: &Change| match change {
            Change::Put(key, json) => (key.len() + json.len()) as u64,
            _ => 0,
        };
        self.changes.iter().map(size).sum()
    }

    fn admits(&mut self, key: &str) -> bool {
        let fits = key.len() <= MAX_KEY_BYTES;
        if !fits {
            self.reject(key, format!("its key is longer than {MAX_KEY_BYTES} bytes"));
        }
        fits
    }

    fn reject(&mut self, key: &str, problem: String) {
        let key = key.chars().take(100).collect();
        self.invalid.get_or_insert(Error::Record { key, problem });
    }
}

/// Shows no value, since values hold secrets.
impl std::fmt::Debug for Batch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batch").field("changes", &self.changes.len()).finish_non_exhaustive()
    }
}

/// A range of keys to read, in the order of their bytes.
#[derive(Clone, Debug)]
pub struct Scan {
    /// Inclusive.
    pub(crate) start: Vec<u8>,
    /// Exclusive.
    pub(crate) end: Vec<u8>,
    pub(crate) limit: usize,
    pub(crate) reverse: bool,
}

impl Scan {
    /// Every key that starts with `prefix`.
    pub fn prefix(prefix: impl Into<String>) -> Self {
        let start = prefix.into().into_bytes();
        // No UTF-8 text holds this byte, so it sorts after every continuation of the prefix.
        let end = [start.as_slice(), &[0xff]].concat();
        Self { start, end, limit: usize::MAX, reverse: false }
    }

    /// Only keys greater than this full key.
    pub fn after(mut self, key: impl Into<String>) -> Self {
        let mut next = key.into().into_bytes();
        next.push(0);
        self.start = self.start.max(next);
        self
    }

    /// Only keys less than this full key.
    pub fn before(mut self, key: impl Into<String>) -> Self {
        self.end = self.end.min(key.into().into_bytes());
        self
    }

    /// At most this many: the first ones, or the last ones of a reversed scan.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Greatest key first.
    pub fn reverse(mut self) -> Self {
        self.reverse = true;
        self
    }

    /// The bounds, never inverted: ordered maps panic on those.
    pub(crate) fn bounds(&self) -> (Bound<&[u8]>, Bound<&[u8]>) {
        (Bound::Included(&self.start), Bound::Excluded(self.end.as_slice().max(&self.start)))
    }

    pub(crate) fn holds(&self, key: &[u8]) -> bool {
        (self.start.as_slice()..self.end.as_slice()).contains(&key)
    }

    /// What is left once `count` keys have been read, of which this is the last.
    pub(crate) fn rest(&self, last: &[u8], count: usize) -> Self {
        let rest = Self { limit: self.limit - count, ..self.clone() };
        match self.reverse {
            true => Self { end: last.to_vec(), ..rest },
            false => Self { start: [last, &[0]].concat(), ..rest },
        }
    }

    /// Applies the direction and the limit to the ascending contents of [`Scan::bounds`].
    pub(crate) fn select<T, C: FromIterator<T>>(
        &self,
        ascending: impl DoubleEndedIterator<Item = T>,
    ) -> C {
        if self.reverse {
            ascending.rev().take(self.limit).collect()
        } else {
            ascending.take(self.limit).collect()
        }
    }
}
