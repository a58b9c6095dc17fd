//! The names that a group's removal policies keep out of use.

use std::collections::{BTreeMap, BTreeSet};

use cresset_sdk::prelude::*;

/// The private data that lists the names, as Heat's export has it.
const NAMES: &str = "name_blacklist";

/// The private data that gives the name for each reference in the policies. A reference
/// leads nowhere once its member is deleted, and must go on meaning that member.
const REFERENCES: &str = "removed_references";

/// The removed names.
#[derive(Default)]
pub struct Removed {
    pub names: BTreeSet<String>,
    by_reference: Object,
}

impl Removed {
    /// Those that have been removed so far.
    pub fn stored() -> Result<Self> {
        let list: Option<String> = context::data(NAMES)?;
        let names = list.iter().flat_map(|list| list.split(',')).filter(|name| !name.is_empty());
        Ok(Self {
            names: names.map(From::from).collect(),
            by_reference: context::data::<Option<Object>>(REFERENCES)?.unwrap_or_default(),
        })
    }

    pub fn store(&self) -> Result<()> {
        let list: Vec<&str> = self.names.iter().map(String::as_str).collect();
        context::set_data(NAMES, (!list.is_empty()).then(|| list.join(",")))?;
        context::set_data(REFERENCES, Some(self.by_reference.clone()).filter(|it| !it.is_empty()))
    }

    /// What a snapshot keeps of them.
    pub fn saved(&self) -> Value {
        json!({NAMES: self.names, REFERENCES: self.by_reference})
    }

    pub fn from_saved(saved: &Value) -> Result<Self> {
        let names = BTreeSet::from_iter(saved.read::<Vec<String>>(NAMES)?);
        Ok(Self { names, by_reference: saved.read(REFERENCES)? })
    }

    /// The names that members may have, in order.
    pub fn free_names(&self) -> impl Iterator<Item = String> {
        (0u64..).map(|index| index.to_string()).filter(|name| !self.names.contains(name))
    }

    /// Those of a group of `size` whose policies list these names and references. With
    /// `appends`, what was removed before stays removed.
    pub fn after(self, mut listed: BTreeSet<String>, appends: bool, size: usize) -> Result<Self> {
        let mut after = Self::default();
        listed.retain(|text| {
            if let Some(name) = self.by_reference.get(text).and_then(Value::as_str) {
                after.add(text, name);
            } else if self.names.contains(text) {
                after.add(text, text);
            } else {
                return !text.is_empty();
            }
            false
        });
        if appends {
            after.names.extend(self.names);
        }
        let child = if listed.is_empty() { None } else { stacks::read()? };
        let Some(child) = child else {
            after.names.extend(listed);
            return Ok(after);
        };
        let members = child.dropped.iter().chain(&child.resources);
        let references = members.clone().filter_map(|it| Some((it.reference.as_ref()?, &it.name)));
        let names: BTreeMap<_, _> =
            references.chain(members.map(|it| (&it.name, &it.name))).collect();
        for text in &listed {
            if let Some(name) = names.get(text) {
                after.add(text, name);
            }
        }
        // A listed name that the group grows into is skipped, as it is in a create.
        let mut room = size;
        let reached = after.free_names().take_while(|name| {
            let has_room = room > 0;
            room = room.saturating_sub(usize::from(!listed.contains(name)));
            has_room
        });
        let skipped: Vec<_> = reached.filter(|name| listed.contains(name)).collect();
        after.names.extend(skipped);
        Ok(after)
    }

    fn add(&mut self, listed_as: &str, name: &str) {
        self.names.insert(name.to_owned());
        if listed_as != name {
            self.by_reference.insert(listed_as.to_owned(), name.into());
        }
    }
}
