//! A template as the oracle edits it: resources with lasting ids, which refer to each other
//! across nested templates and groups. [`render`](super::render) writes the files.

use std::collections::{BTreeMap, BTreeSet};

use cresset_contract::Object;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::types::{Form, TYPES, Type};

/// Of a part or a nest. It outlasts renames and moves.
pub type Id = u32;

/// The nest that something is in, or none for the root template.
pub type Home = Option<Id>;

/// Stands in an address for the name of any member of a group.
pub const ANY_MEMBER: &str = "*";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Design {
    pub parts: BTreeMap<Id, Part>,
    pub nests: BTreeMap<Id, Nest>,
    /// The files of a fixture's case.
    pub files: BTreeMap<String, String>,
    /// Each template lists its resources backwards.
    pub is_reversed: bool,
}

/// A resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    pub type_name: String,
    /// Which of its type's starts it came from. One from a fixture's case has none.
    pub start: Option<usize>,
    /// They may hold [`Link`]s, and `{"$id": NAME}` for the id of one of the cloud's own objects.
    pub properties: Object,
    pub metadata: Value,
    pub update_policy: Value,
    pub depends_on: BTreeSet<Id>,
    pub home: Home,
    /// It has a name or an address that only one object can have, so no group can hold it.
    pub is_single: bool,
}

/// A nested template or a group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Nest {
    pub name: String,
    pub file: String,
    pub home: Home,
    /// A type and one of its forms. None: the file is the type.
    pub form: Option<(String, String)>,
    pub count: usize,
    /// Its parts' values are parameters of the file, and not written in it.
    pub has_parameters: bool,
    /// Its one part is itself the group's member, with no file.
    pub is_direct: bool,
}

/// A reference from one part to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    /// None in a type's notes, which leave the choice to the editor.
    #[serde(rename = "$part")]
    pub target: Option<Id>,
    /// The role that the target must have.
    #[serde(rename = "$ref")]
    pub role: String,
    /// The type that it must have, if not any with that role.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// Only one link with this word may lead to the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sole: Option<String>,
    /// The path of an attribute, in place of `get_resource`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attr: Vec<Value>,
    /// It means what this property of the target means, and so on for each further name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<String>,
}

impl Link {
    pub fn of(value: &Value) -> Option<Self> {
        value.get("$ref").map(|_| Self::deserialize(value).unwrap())
    }

    pub fn accepts(&self, type_name: &str, role: &str) -> bool {
        self.role == role && self.type_name.as_ref().is_none_or(|wanted| wanted == type_name)
    }

    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).unwrap()
    }
}

/// A copy in which `change` has replaced each outermost value for which it gives one.
pub fn rewrite(value: &Value, change: &mut impl FnMut(&Value) -> Option<Value>) -> Value {
    change(value).unwrap_or_else(|| match value {
        Value::Array(items) => items.iter().map(|item| rewrite(item, change)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), rewrite(field, change))).collect()
        }
        other => other.clone(),
    })
}

pub fn links_in(value: &Value) -> Vec<Link> {
    match (Link::of(value), value) {
        (Some(link), _) => vec![link],
        (_, Value::Array(items)) => items.iter().flat_map(links_in).collect(),
        (_, Value::Object(fields)) => fields.values().flat_map(links_in).collect(),
        _ => Vec::new(),
    }
}

impl Part {
    pub fn of_type(&self) -> Option<&'static Type> {
        Type::named(&self.type_name)
    }

    pub fn role(&self) -> Option<&'static str> {
        Some(&self.of_type()?.notes.starts.get(self.start?)?.role)
    }

    pub fn links(&self) -> Vec<Link> {
        self.properties.values().chain([&self.metadata]).flat_map(links_in).collect()
    }

    /// The parts that it refers to or depends on.
    pub fn needs(&self) -> BTreeSet<Id> {
        let targets = self.links().into_iter().filter_map(|link| link.target);
        targets.chain(self.depends_on.iter().copied()).collect()
    }

    /// Replaces values in the properties and the metadata, as [`rewrite`] does.
    pub fn rewrite(&mut self, mut change: impl FnMut(&Value) -> Option<Value>) {
        for value in self.properties.values_mut().chain([&mut self.metadata]) {
            *value = rewrite(value, &mut change);
        }
    }

    /// The words of the sole links that its own properties stand in for: a floating IP that names
    /// its port can have no association too.
    fn taken_inline(&self) -> Vec<String> {
        let mut words = Vec::new();
        for notes in TYPES.values().map(|it| &it.notes) {
            for inline in notes.inline.iter().filter(|it| it.type_name == self.type_name) {
                let owner = notes.starts.first().and_then(|it| it.properties.get(&inline.owner));
                let word = owner.and_then(Link::of).and_then(|link| link.sole);
                words.extend(word.filter(|_| self.properties.contains_key(&inline.property)));
            }
        }
        words
    }
}

impl Nest {
    pub fn form(&self) -> Option<&'static Form> {
        let (type_name, form) = self.form.as_ref()?;
        Type::named(type_name)?.notes.forms.iter().find(|it| it.name == *form)
    }

    pub fn is_group(&self) -> bool {
        self.form.as_ref().and_then(|(name, _)| Type::named(name)).is_some_and(Type::is_group)
    }
}

impl Design {
    /// The nests from the root down to this one.
    pub fn lineage(&self, home: Home) -> Vec<Id> {
        let upwards = std::iter::successors(home, |id| self.nests.get(id)?.home);
        let mut lineage: Vec<_> = upwards.collect();
        lineage.reverse();
        lineage
    }

    /// The groups that a part is in, outermost first.
    pub fn groups_of(&self, part: &Part) -> Vec<Id> {
        self.lineage(part.home).into_iter().filter(|id| self.nests[id].is_group()).collect()
    }

    /// The path of names to a part, such as `fleet/*/server`.
    pub fn address(&self, id: Id) -> String {
        let part = &self.parts[&id];
        let mut names = Vec::new();
        for nest in self.lineage(part.home).iter().map(|id| &self.nests[id]) {
            names.push(nest.name.as_str());
            names.extend(nest.is_group().then_some(ANY_MEMBER));
        }
        if !part.home.is_some_and(|home| self.nests[&home].is_direct) {
            names.push(&part.name);
        }
        names.join("/")
    }

    pub fn at(&self, address: &str) -> Option<Id> {
        self.parts.keys().copied().find(|id| self.address(*id) == address)
    }

    /// The two parts, or nests around them, that stand in one template.
    pub fn siblings(&self, one: Id, other: Id) -> (Id, Id) {
        let path = |id: Id| self.lineage(self.parts[&id].home).into_iter().chain([id]);
        path(one).zip(path(other)).find(|(a, b)| a != b).unwrap_or((one, other))
    }

    /// The value that a link with a `via` stands for.
    pub fn follow(&self, link: &Link) -> Option<&Value> {
        let (mut target, mut value) = (link.target, None);
        for property in &link.via {
            value = self.parts.get(&target?)?.properties.get(property);
            target = Link::of(value?).and_then(|next| next.target);
        }
        value
    }

    /// Whether someone has this part under a sole link's word.
    pub fn is_taken(&self, id: Id, word: &str) -> bool {
        self.takings().iter().any(|(target, its)| *target == id && its == word)
    }

    fn takings(&self) -> Vec<(Id, String)> {
        let mut all = Vec::new();
        for (id, part) in &self.parts {
            let sole = part.links().into_iter().filter_map(|link| link.target.zip(link.sole));
            all.extend(sole.chain(part.taken_inline().into_iter().map(|word| (*id, word))));
        }
        all
    }

    /// Takes out a part. Those that refer to it lose the reference, or go too if they need it.
    pub fn remove(&mut self, id: Id) {
        self.parts.remove(&id);
        let refers = |value: &Value| links_in(value).iter().any(|link| link.target == Some(id));
        let mut orphans = Vec::new();
        for (other, part) in &mut self.parts {
            part.depends_on.remove(&id);
            if refers(&part.metadata) {
                part.metadata = Value::Null;
            }
            let start = part.of_type().zip(part.start).map(|(of, at)| &of.notes.starts[at]);
            part.properties.retain(|name, value| {
                match start.map(|start| start.properties.get(name)) {
                    _ if !refers(value) => {}
                    Some(None) => return false,
                    Some(Some(first)) if links_in(first).is_empty() => *value = first.clone(),
                    _ => orphans.push(*other),
                }
                true
            });
        }
        orphans.into_iter().for_each(|orphan| self.remove(orphan));
        self.drop_empty_nests();
    }

    /// Moves what a nest holds into the template around it.
    pub fn flatten(&mut self, id: Id) {
        let Some(nest) = self.nests.remove(&id) else {
            return;
        };
        let parts = self.parts.values_mut().map(|part| &mut part.home);
        let homes = parts.chain(self.nests.values_mut().map(|inner| &mut inner.home));
        homes.filter(|home| **home == Some(id)).for_each(|home| *home = nest.home);
    }

    pub fn drop_empty_nests(&mut self) {
        let used: BTreeSet<_> = self.parts.values().flat_map(|it| self.lineage(it.home)).collect();
        self.nests.retain(|id, _| used.contains(id));
    }

    /// The same design, all inside one more nest.
    pub fn inside(mut self, nest: &Nest) -> Self {
        let id = self.parts.keys().chain(self.nests.keys()).max().map_or(0, |last| last + 1);
        let parts = self.parts.values_mut().map(|part| &mut part.home);
        for home in parts.chain(self.nests.values_mut().map(|inner| &mut inner.home)) {
            home.get_or_insert(id);
        }
        self.nests.insert(id, nest.clone());
        self
    }

    /// Whether it can be written as templates, and gives nothing to two holders.
    pub fn is_sound(&self) -> bool {
        let has_home = |home: Home| home.is_none_or(|id| self.nests.contains_key(&id));
        let homes = self.parts.values().map(|it| it.home);
        let takings = self.takings();
        homes.chain(self.nests.values().map(|it| it.home)).all(has_home)
            && self.parts.values().all(|part| self.reaches_its_needs(part))
            && self.nests.iter().all(|(id, nest)| !nest.is_direct || self.holds_one_part(*id))
            && BTreeSet::from_iter(&takings).len() == takings.len()
            && self.is_acyclic()
    }

    fn reaches_its_needs(&self, part: &Part) -> bool {
        let groups = self.groups_of(part);
        let reaches = |link: &Link| {
            let Some(target) = link.target.and_then(|id| self.parts.get(&id)) else {
                return false;
            };
            let its = self.groups_of(target);
            (link.via.is_empty() || self.follow(link).is_some())
                && if link.sole.is_some() { its == groups } else { groups.starts_with(&its) }
        };
        (!part.is_single || groups.is_empty())
            && part.depends_on.iter().all(|id| self.parts.contains_key(id))
            && part.links().iter().all(reaches)
    }

    fn holds_one_part(&self, id: Id) -> bool {
        self.parts.values().filter(|part| part.home == Some(id)).count() == 1
            && self.nests.values().all(|nest| nest.home != Some(id))
    }

    fn is_acyclic(&self) -> bool {
        let mut edges = BTreeSet::new();
        for (id, part) in &self.parts {
            edges.extend(part.needs().into_iter().map(|need| self.siblings(*id, need)));
        }
        loop {
            let (waiting, before): (BTreeSet<_>, _) =
                (edges.iter().map(|(from, _)| *from).collect(), edges.len());
            edges.retain(|(_, to)| waiting.contains(to));
            if edges.len() == before {
                return before == 0;
            }
        }
    }
}
