//! What a change of design forces, worked out from the schemas and the designs alone. The engine
//! has no say here, since this is what its plans and its deeds are judged by.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::design::{Design, Id, Link, Part, links_in, rewrite};

/// A change from one design to another.
pub struct Passage<'a> {
    old: Side<'a>,
    new: Side<'a>,
}

struct Side<'a> {
    design: &'a Design,
    /// The addresses of resources that are made anew whatever their properties.
    lost: &'a BTreeSet<String>,
}

static NOTHING: BTreeSet<String> = BTreeSet::new();

impl<'a> Passage<'a> {
    pub fn new(old: &'a Design, new: &'a Design) -> Self {
        Self::after_losing(old, new, &NOTHING)
    }

    /// `lost` are the addresses of what is marked unhealthy, gone or beyond repair.
    pub fn after_losing(old: &'a Design, new: &'a Design, lost: &'a BTreeSet<String>) -> Self {
        Self { old: Side { design: old, lost: &NOTHING }, new: Side { design: new, lost } }
    }

    fn successor(&self, id: Id) -> Option<Id> {
        self.new.design.at(&self.old.design.address(id))
    }

    /// How many of an old part's objects must keep their data. A part in a group has several.
    pub fn survivors(&self, id: Id) -> usize {
        let Some(next) = self.successor(id) else {
            return 0;
        };
        if self.old.identity(id) != self.new.identity(next) {
            return 0;
        }
        let groups = self.old.groups(id).into_iter().zip(self.new.groups(next));
        let kept = groups.map(|((had, removed), (has, removes))| {
            had.saturating_sub(removes.abs_diff(removed)).min(has)
        });
        kept.product()
    }

    /// Whether it changes no immutable property, shrinks nothing that can only grow, and takes
    /// out no property that sticks.
    pub fn is_possible(&self) -> bool {
        self.old.design.parts.iter().all(|(id, part)| {
            let (Some(next), Some(of)) = (self.successor(*id), part.of_type()) else {
                return true;
            };
            let later = &self.new.design.parts[&next];
            let mut fixed = of.manifest.properties.iter().filter(|(_, schema)| schema.immutable);
            let has = |part: &Part, name| part.properties.contains_key(name);
            let size = |part: &Part, name| part.properties.get(name).and_then(Value::as_u64);
            fixed.all(|(name, _)| self.old.meaning(part, name) == self.new.meaning(later, name))
                && of.notes.sticks.iter().all(|name| has(part, name) <= has(later, name))
                && of.notes.grows.iter().all(|name| size(part, name) <= size(later, name))
        })
    }

    /// The new parts that are not as they were.
    pub fn changed(&self) -> Vec<Id> {
        let is_same = |id: Id| {
            let earlier = self.old.design.at(&self.new.design.address(id));
            earlier.is_some_and(|old| {
                self.old.whole(old) == self.new.whole(id)
                    && self.old.groups(old) == self.new.groups(id)
            })
        };
        self.new.design.parts.keys().copied().filter(|id| !is_same(*id)).collect()
    }
}

impl Side<'_> {
    /// The count of each group around a part, and how many members that asks to have removed.
    fn groups(&self, id: Id) -> Vec<(usize, usize)> {
        let groups = self.design.groups_of(&self.design.parts[&id]);
        let groups = groups.iter().map(|id| &self.design.nests[id]);
        groups.map(|nest| (nest.count, nest.form().map_or(0, |form| form.removes))).collect()
    }

    /// All that must stay the same for a part's object to stay.
    fn identity(&self, id: Id) -> Value {
        let (part, address) = (&self.design.parts[&id], self.design.address(id));
        let mut forcing = Vec::new();
        if let Some(of) = part.of_type() {
            for (name, schema) in &of.manifest.properties {
                if !schema.update_allowed || of.notes.forces.contains(name) {
                    forcing.push(self.meaning(part, name));
                }
            }
        }
        json!([address, part.type_name, self.lost.contains(&address), forcing])
    }

    /// A part with all of its properties, and all of those of the parts that it refers to.
    fn whole(&self, id: Id) -> Value {
        let part = &self.design.parts[&id];
        self.following(id, Vec::from_iter(part.properties.keys()))
    }

    fn following(&self, id: Id, names: Vec<&String>) -> Value {
        let part = &self.design.parts[&id];
        let followed = names.into_iter().map(|name| {
            let links = part.properties.get(name).map(links_in).unwrap_or_default();
            let targets = links.iter().filter_map(|link| Some(self.whole(link.target?)));
            (name.clone(), json!([self.meaning(part, name), Value::from_iter(targets)]))
        });
        json!([self.identity(id), Value::from_iter(followed)])
    }

    /// A property's value, the same however it is spelt.
    fn meaning(&self, part: &Part, name: &str) -> Value {
        let of = part.of_type();
        let implied = of.and_then(|of| of.notes.implied.get(name));
        let default = of.and_then(|of| of.manifest.properties.get(name)?.default.as_ref());
        let value = part.properties.get(name).or(implied).or(default);
        value.map_or(Value::Null, |value| self.resolve(value))
    }

    fn resolve(&self, value: &Value) -> Value {
        rewrite(value, &mut |value| match Link::of(value) {
            Some(link) => Some(self.linked(&link)),
            None => value.get("$id").cloned(),
        })
    }

    fn linked(&self, link: &Link) -> Value {
        if let Some(meant) = self.design.follow(link) {
            return self.resolve(meant);
        }
        let id = link.target.unwrap();
        let target = &self.design.parts[&id];
        let notes = target.of_type().map(|of| &of.notes);
        match link.attr.first().and_then(Value::as_str) {
            Some(attribute) => match notes.and_then(|notes| notes.follows.get(attribute)) {
                Some(names) => json!([link.attr, self.following(id, Vec::from_iter(names))]),
                None => json!([link.attr, self.whole(id)]),
            },
            None => match notes.and_then(|notes| notes.reference.as_ref()) {
                Some(property) => self.meaning(target, property),
                None => self.identity(id),
            },
        }
    }
}
