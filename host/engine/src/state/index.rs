//! Finds a tree's incarnations by what they hold, across all of its stacks.
//!
//! It is built when an update first needs it, and from then on each write adds to it. Nothing
//! is taken out, so an entry is a hint, which each look-up checks against the record.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use cresset_contract::Claim;
use uuid::Uuid;

use super::{Incarnation, Stack};
use crate::ids::ResourceId;
use crate::records::{Parting, ResourceRecord};
use crate::text::strings;

/// An incarnation, and the stack that it is in.
#[derive(Clone)]
pub(crate) struct Placed {
    pub stack: Arc<Stack>,
    pub incarnation: Arc<Incarnation>,
}

type Set = BTreeMap<ResourceId, Placed>;

#[derive(Default)]
pub(crate) struct Index {
    by_id: HashMap<ResourceId, Placed>,
    by_physical_id: HashMap<String, Set>,
    by_key: BTreeMap<String, Set>,
    /// By the ids that their claims are on.
    by_support: HashMap<String, Set>,
    /// By the UUIDs that their properties give, or name.
    by_mention: HashMap<Uuid, Set>,
    /// Those whose plugins have not been asked for their claims since their last task.
    unasked: Set,
    has_departures: bool,
    has_prefix_keys: bool,
}

impl Index {
    pub fn note(&mut self, placed: &Placed, record: &ResourceRecord) {
        if record.life.is_saved() {
            return;
        }
        self.by_id.insert(record.id.clone(), placed.clone());
        let add = |set: &mut Set| drop(set.insert(record.id.clone(), placed.clone()));
        if let Some(id) = &record.kept.physical_id {
            add(self.by_physical_id.entry(id.clone()).or_default());
        }
        ids_in(record).for_each(|id| add(self.by_mention.entry(id).or_default()));
        let yielded = record.claims.yielded.iter().map(|(claim, _)| claim);
        for claim in record.claims.holding().chain(yielded) {
            self.has_prefix_keys |= claim.key.ends_with('*');
            add(self.by_key.entry(claim.key.clone()).or_default());
            claim.on.iter().for_each(|id| add(self.by_support.entry(id.clone()).or_default()));
        }
        if record.claims.held.is_none() {
            add(&mut self.unasked);
        }
        self.has_departures |= record.life.departure().is_some();
    }

    /// Whether any incarnation has been dropped or replaced.
    pub fn has_departures(&self) -> bool {
        self.has_departures
    }

    /// One of those that have yet to be asked for their claims. It is listed until it has been.
    pub fn next_unasked(&mut self, is_due: impl Fn(&ResourceRecord) -> bool) -> Option<Placed> {
        loop {
            let entry = self.unasked.first_entry()?;
            let Placed { stack, incarnation } = entry.get();
            let record = incarnation.record();
            if record.claims.held.is_none() && stack.holds(incarnation) && is_due(&record) {
                return Some(entry.get().clone());
            }
            entry.remove();
        }
    }

    pub fn with_id(&self, id: &ResourceId) -> Option<Placed> {
        self.by_id.get(id).filter(|it| it.stack.holds(&it.incarnation)).cloned()
    }

    pub fn with_physical_id(&self, id: &str) -> Vec<Placed> {
        live(self.by_physical_id.get(id), |record| record.kept.physical_id.as_deref() == Some(id))
    }

    /// Those whose properties refer to the object with this id, if that is a UUID.
    pub fn naming(&self, id: &str) -> Vec<Placed> {
        let Ok(id) = Uuid::try_parse(id) else { return Vec::new() };
        live(self.by_mention.get(&id), |record| ids_in(record).any(|other| other == id))
    }

    /// Those that hold a claim on the object with this id.
    pub fn resting_on(&self, id: &str) -> Vec<Placed> {
        let is_on = |claim: &Claim| claim.on.iter().any(|on| on == id);
        live(self.by_support.get(id), |record| record.claims.holding().any(is_on))
    }

    /// Those that have handed over one of these claims.
    pub fn having_handed_over(&self, claims: &[Claim]) -> Vec<Placed> {
        let is_one = |given: &Claim| claims.iter().any(|claim| claim.matches(given));
        let sets = claims.iter().filter_map(|claim| self.by_key.get(&claim.key));
        live(sets, |record| record.claims.parted(&[Parting::HandedOver]).iter().any(is_one))
    }

    /// Those that hold a claim which overlaps one of these.
    pub fn holding(&self, wanted: &[Claim]) -> Vec<Placed> {
        let mut sets = Vec::new();
        for Claim { key, .. } in wanted {
            sets.extend(self.by_key.get(key));
            if let Some(start) = key.strip_suffix('*') {
                let from = self.by_key.range::<str, _>((Bound::Included(start), Bound::Unbounded));
                sets.extend(from.take_while(|(key, _)| key.starts_with(start)).map(|(_, set)| set));
            }
            if self.has_prefix_keys {
                let starts = key.char_indices().map(|(at, _)| &key[..at]).chain([key.as_str()]);
                sets.extend(starts.filter_map(|start| self.by_key.get(&format!("{start}*"))));
            }
        }
        let overlaps = |held: &Claim| wanted.iter().any(|claim| claim.overlaps(held));
        live(sets, |record| record.claims.holding().any(overlaps))
    }
}

fn ids_in(record: &ResourceRecord) -> impl Iterator<Item = Uuid> {
    let found = record.kept.found.iter().map(|(_, id)| id.as_str());
    strings(record.properties.values()).chain(found).filter_map(|text| Uuid::try_parse(text).ok())
}

/// The members of some sets that still exist and pass a test, oldest first.
fn live<'a>(
    sets: impl IntoIterator<Item = &'a Set>,
    test: impl Fn(&ResourceRecord) -> bool,
) -> Vec<Placed> {
    let all = sets.into_iter().flatten();
    let found =
        all.filter(|(_, it)| it.stack.holds(&it.incarnation) && test(&it.incarnation.record()));
    found.collect::<BTreeMap<_, _>>().into_values().cloned().collect()
}
