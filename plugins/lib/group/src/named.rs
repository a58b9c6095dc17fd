//! A group whose members' names follow from its properties.

use std::collections::{BTreeMap, BTreeSet};

use cresset_sdk::prelude::*;

use crate::{Definition, Members, Rollout};

/// How to make a group's members a few at a time.
#[derive(Debug, Clone, Properties)]
pub struct Batches {
    /// How many members change at once.
    #[property(default = 1, range(min = 1))]
    pub max_batch_size: u64,
    /// Seconds between two batches.
    #[property(default = 0, range(min = 0))]
    pub pause_time: f64,
}

impl From<Batches> for Rollout {
    fn from(Batches { max_batch_size, pause_time }: Batches) -> Self {
        Self { min_in_service: 0, max_batch_size, pause_time }
    }
}

/// What such a group is to be.
pub struct Named<'a> {
    /// How many members it is to have.
    pub size: usize,
    /// The first so many names that members may have. Those past `size` are for spares.
    pub names: &'a dyn Fn(usize) -> Vec<String>,
    /// The entry of the member with a name.
    pub define: &'a dyn Fn(&str) -> Definition,
}

impl Named<'_> {
    /// The members that it ends up with.
    pub fn members(&self) -> Members {
        Members::of((self.names)(self.size), self.define)
    }

    /// Gets there from `members`, a batch at a time. The highest names go first.
    pub fn roll(&self, mut members: Members, rollout: &Rollout) -> Result<()> {
        let (size, mut has_arrived) = (members.0.len(), false);
        // As they are, they would fail every batch. The first one makes them anew.
        members.0.retain(|slot| !slot.is_failed);
        rollout.run((size, self.size), false, &mut |size, changes| {
            let names = (self.names)(size);
            let positions: BTreeMap<&str, usize> =
                names.iter().map(String::as_str).zip(0..).collect();
            // First those that leave, last the spares.
            members.0.sort_by_key(|slot| match positions.get(slot.name.as_str()) {
                None => 0,
                Some(position) if *position < self.size => self.size - position,
                Some(_) => usize::MAX,
            });
            let taken: BTreeSet<String> = members.0.iter().map(|slot| slot.name.clone()).collect();
            let mut free = names.iter().filter(|name| !taken.contains(*name));
            members.step(size, changes, self.define, &mut |_| {
                free.next().cloned().unwrap_or_default()
            });
            let is_wanted = members.0.iter().all(|slot| positions.contains_key(slot.name.as_str()));
            has_arrived = size == self.size && is_wanted && !members.has_outdated(self.define);
            members.apply()
        })?;
        if has_arrived { Ok(()) } else { self.members().apply() }
    }
}
