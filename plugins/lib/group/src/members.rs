//! The members of a group as they are.

use std::collections::BTreeMap;

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::{Member, Stack};

/// How far a member has come, the least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// The template names it, and nothing has been done for it.
    Absent,
    /// Its create failed, or that of its replacement.
    Unmade,
    /// A later action or a check failed. Only the host's fresh read can tell whether it
    /// is broken, so this is no reason to drop it.
    Failed,
    /// Nothing is known against it.
    InService,
}

impl State {
    fn of(member: &Member) -> Self {
        match member.status.split_once('_') {
            Some(("CREATE", "FAILED")) => Self::Unmade,
            Some((_, "FAILED")) => Self::Failed,
            _ => Self::InService,
        }
    }
}

/// One member.
#[derive(Debug, Clone)]
pub struct Slot {
    /// Its name in the child stack.
    pub name: String,
    /// How far it has come.
    pub state: State,
}

/// A group's members. Each list is in the order in which they would leave: by state,
/// then from the oldest.
#[derive(Debug, Clone, Default)]
pub struct Members {
    /// Those that the child's template names.
    pub listed: Vec<Slot>,
    /// Those that it does not name, and that are not deleted yet.
    pub dropped: Vec<Slot>,
}

fn in_order<'a>(members: impl Iterator<Item = (&'a String, Option<&'a Member>)>) -> Vec<Slot> {
    let aged = |(name, member): (&String, Option<&Member>)| {
        let slot = Slot { name: name.clone(), state: member.map_or(State::Absent, State::of) };
        (member.and_then(|member| member.created_at).unwrap_or(u64::MAX), slot)
    };
    let mut slots: Vec<_> = members.map(aged).collect();
    slots.sort_by_key(|(created_at, slot)| (slot.state, *created_at));
    slots.into_iter().map(|(_, slot)| slot).collect()
}

impl Members {
    /// Reads them from the child stack.
    pub fn read() -> Result<Self> {
        let Some(Stack { template, resources, dropped, .. }) = stacks::read()? else {
            return Ok(Self::default());
        };
        let begun: BTreeMap<_, _> = resources.iter().map(|it| (&it.name, it)).collect();
        let names = template.at("resources").as_object().into_iter().flat_map(Object::keys);
        Ok(Self {
            listed: in_order(names.map(|name| (name, begun.get(name).copied()))),
            dropped: in_order(dropped.iter().map(|member| (&member.name, Some(member)))),
        })
    }

    /// The names of the listed members that are in service, from the oldest.
    pub fn in_service(&self) -> Vec<String> {
        let serving = self.listed.iter().filter(|slot| slot.state == State::InService);
        serving.map(|slot| slot.name.clone()).collect()
    }

    /// The state of each member that exists, listed or dropped.
    pub(crate) fn states(&self) -> BTreeMap<&str, State> {
        let all = self.dropped.iter().chain(&self.listed);
        let existing = all.filter(|slot| slot.state != State::Absent);
        existing.map(|slot| (slot.name.as_str(), slot.state)).collect()
    }
}
