//! A group is what the writer found in its queue. It is merged into one commit, so a value that a
//! later batch replaces or deletes is neither encrypted nor written.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Bound;
use std::sync::Arc;

use crate::batch::Change;
use crate::header::{HEADER_KEY, Header};
use crate::keyring::{Key, Keyring};
use crate::lease::Fence;
use crate::{Batch, Error};

/// One thing asked of the writer.
pub(crate) enum Request {
    Write(Batch, Option<Arc<Fence>>),
    Acquire(Arc<Fence>),
    Release(Arc<Fence>),
    Notify { topic: String, payload: String },
}

/// The result of each request of a group, in its order.
pub(crate) type Outcomes = Vec<Result<(), Error>>;

/// What a back end looked up for a group.
#[derive(Default)]
pub(crate) struct Facts<'a> {
    /// The stored values of those of [`Group::probes`] that exist.
    pub values: HashMap<&'a str, Vec<u8>>,
    /// The leases asked for that another host has.
    pub held_elsewhere: HashSet<&'a str>,
}

/// The net effect of a group. The prefixes are cleared first.
#[derive(Default)]
pub(crate) struct Changes<'a> {
    pub cleared: Vec<&'a str>,
    /// Values as they are stored, in key order. None deletes.
    pub rows: Vec<(&'a str, Option<Vec<u8>>)>,
}

impl<'a> Changes<'a> {
    pub(crate) fn header(header: Vec<u8>) -> Self {
        Self { cleared: Vec::new(), rows: vec![(HEADER_KEY, Some(header))] }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.cleared.is_empty() && self.rows.is_empty()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Group<'a> {
    pub requests: &'a [Request],
    pub keyring: &'a Keyring,
}

impl<'a> Group<'a> {
    /// The keys whose stored values the group depends on. No other commit may put one of them
    /// between the look-up and the end of this one.
    pub(crate) fn probes(&self) -> BTreeSet<&'a str> {
        let mut probes = BTreeSet::new();
        for request in self.requests {
            let Request::Write(batch, _) = request else { continue };
            probes.extend(batch.absent.iter().map(String::as_str));
            probes.extend(batch.changes.iter().filter_map(|change| match change {
                Change::Reseal(key) => Some(key.as_str()),
                _ => None,
            }));
        }
        probes
    }

    /// [`Facts`] for a back end that has one host, and so no rival for a lease.
    pub(crate) fn look_up(
        &self,
        get: impl Fn(&str) -> Result<Option<Vec<u8>>, Error>,
    ) -> Result<Facts<'a>, Error> {
        let mut facts = Facts::default();
        for key in self.probes().into_iter().chain([HEADER_KEY]) {
            facts.values.extend(get(key)?.map(|value| (key, value)));
        }
        Ok(facts)
    }

    /// Decides each request, and merges those that succeed. `facts` must hold the header too.
    pub(crate) fn resolve(&self, facts: &Facts<'_>) -> Result<(Changes<'a>, Outcomes), Error> {
        let header = facts
            .values
            .get(HEADER_KEY)
            .ok_or_else(|| Error::Damaged("its header is gone".into()))?;
        let header = Header::parse(header)?;
        let key = self.keyring.get(header.key)?;
        let mut merge = Merge {
            facts,
            keyring: self.keyring,
            cleared: BTreeSet::new(),
            values: BTreeMap::new(),
        };
        let outcomes = self.requests.iter().map(|request| merge.take(request)).collect();
        Ok((merge.seal(&key, header.allows_compression())?, outcomes))
    }
}

struct Merge<'a, 'f> {
    facts: &'f Facts<'f>,
    keyring: &'a Keyring,
    cleared: BTreeSet<&'a str>,
    /// In the clear. None deletes.
    values: BTreeMap<&'a str, Option<Cow<'a, [u8]>>>,
}

impl<'a> Merge<'a, '_> {
    fn take(&mut self, request: &'a Request) -> Result<(), Error> {
        match request {
            Request::Write(batch, None) => self.write(batch),
            Request::Write(batch, Some(fence)) => {
                fence.check()?;
                self.write(batch).inspect_err(|error| fence.note(error))
            }
            Request::Acquire(fence) if self.facts.held_elsewhere.contains(fence.name.as_str()) => {
                Err(Error::Held { name: fence.name.clone() })
            }
            Request::Acquire(fence) => fence.check(),
            Request::Release(_) | Request::Notify { .. } => Ok(()),
        }
    }

    fn write(&mut self, batch: &'a Batch) -> Result<(), Error> {
        if let Some(error) = &batch.invalid {
            return Err(error.clone());
        }
        if batch.absent.iter().any(|key| self.exists(key)) {
            return Err(Error::Conflict);
        }
        for change in &batch.changes {
            match change {
                Change::Put(key, value) => {
                    drop(self.values.insert(key, Some(Cow::Borrowed(value))))
                }
                Change::Delete(key) => drop(self.values.insert(key, None)),
                Change::DeletePrefix(prefix) => self.clear(prefix),
                // A failure here leaves a batch half merged, which is harmless: resealing changes no value.
                Change::Reseal(key) => self.reseal(key)?,
            }
        }
        Ok(())
    }

    /// What is stored under a key, unless the group has changed it so far.
    fn untouched(&self, key: &str) -> Option<&[u8]> {
        let touched = || {
            self.values.contains_key(key)
                || self.cleared.iter().any(|prefix| key.starts_with(prefix))
        };
        self.facts.values.get(key).filter(|_| !touched()).map(Vec::as_slice)
    }

    fn exists(&self, key: &str) -> bool {
        matches!(self.values.get(key), Some(Some(_))) || self.untouched(key).is_some()
    }

    fn clear(&mut self, prefix: &'a str) {
        let from_prefix = self.values.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let doomed: Vec<_> =
            from_prefix.map(|(key, _)| *key).take_while(|key| key.starts_with(prefix)).collect();
        for key in doomed {
            self.values.remove(key);
        }
        self.cleared.insert(prefix);
    }

    fn reseal(&mut self, key: &'a str) -> Result<(), Error> {
        if let Some(sealed) = self.untouched(key) {
            let value = self.keyring.open(key, sealed)?;
            self.values.insert(key, Some(Cow::Owned(value)));
        }
        Ok(())
    }

    fn seal(self, key: &Key, compress: bool) -> Result<Changes<'a>, Error> {
        let rows = self.values.into_iter().filter(|(record, _)| *record != HEADER_KEY);
        let rows = rows.map(|(record, value)| {
            Ok((record, value.map(|value| key.seal(record, &value, compress)).transpose()?))
        });
        Ok(Changes {
            cleared: self.cleared.into_iter().collect(),
            rows: rows.collect::<Result<_, Error>>()?,
        })
    }
}
