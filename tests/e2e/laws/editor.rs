//! Makes parts from the types' notes and fixtures, with the other parts that they need.

use std::collections::BTreeMap;

use cresset_contract::Object;
use cresset_plugin_test::{Case, SUBJECT};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use super::design::{Design, Home, Id, Link, Nest, Part, rewrite};
use super::types::TYPES;

/// These stand in a type's notes for a number that no other value has, in decimal and in hexadecimal.
const UNIQUE: [&str; 2] = ["{n}", "{x}"];

/// The key in a change that sets the resource's metadata.
const METADATA: &str = "$metadata";

pub struct Editor {
    pub rng: StdRng,
    last_id: Id,
    /// The lab's optional services may not be running.
    is_simulated: bool,
    /// For a part that is the subject of a fixture's case, its properties after each update.
    pub stages: BTreeMap<Id, Vec<Object>>,
}

impl Editor {
    pub fn new(seed: u64, is_simulated: bool) -> Self {
        Self { rng: StdRng::seed_from_u64(seed), last_id: 0, is_simulated, stages: BTreeMap::new() }
    }

    pub fn next_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn pick<T>(&mut self, all: impl IntoIterator<Item = T>) -> Option<T> {
        let mut all = Vec::from_iter(all);
        (!all.is_empty()).then(|| all.swap_remove(self.rng.random_range(0..all.len())))
    }

    /// Adds a part that a link could lead to, or any part.
    pub fn add(&mut self, design: &mut Design, link: Option<&Link>, home: Home) -> Option<Id> {
        let mut starts = Vec::new();
        let is_optional = |service: &str| {
            ["load-balancer", "alarming", "key-manager", "shared-file-system", "dns"]
                .contains(&service)
        };
        for (name, of) in TYPES.iter() {
            if !self.is_simulated
                && of.manifest.capabilities.cloud.iter().any(|it| is_optional(&it.service))
            {
                continue;
            }
            let all = of.notes.starts.iter().enumerate();
            let fitting =
                all.filter(|(_, start)| link.is_none_or(|it| it.accepts(name, &start.role)));
            starts.extend(fitting.map(|(position, start)| (name, position, start)));
        }
        let chosen = starts.choose_weighted(&mut self.rng, |(.., start)| start.weight);
        let (type_name, position, start) = *chosen.ok()?;
        let id = self.next_id();
        let part = Part {
            name: format!("{}{id}", start.role.replace('-', "_")),
            type_name: type_name.clone(),
            start: Some(position),
            home,
            ..Part::default()
        };
        design.parts.insert(id, part);
        self.lay_over(design, id, &start.properties)?;
        if self.rng.random_bool(0.4) {
            self.change(design, id);
        }
        Some(id)
    }

    /// Changes a part in one of the ways that its type's notes or its case give.
    pub fn change(&mut self, design: &mut Design, id: Id) -> Option<()> {
        if let Some(stages) = self.stages.get(&id).cloned() {
            design.parts.get_mut(&id)?.properties = self.pick(stages)?;
            return Some(());
        }
        let part = design.parts.get(&id)?;
        let notes = &part.of_type()?.notes;
        let change =
            self.pick(notes.starts.get(part.start?)?.changes.iter().chain(&notes.changes))?;
        self.lay_over(design, id, change)
    }

    fn lay_over(&mut self, design: &mut Design, id: Id, change: &Object) -> Option<()> {
        // Links of one role lead to one part, unless they are sole.
        let mut shared = BTreeMap::new();
        let number = unused_number(design)?;
        let mut part = design.parts.get(&id)?.clone();
        for (name, value) in change {
            let value = rewrite(value, &mut |value| {
                if let Some(text) =
                    value.as_str().filter(|text| UNIQUE.iter().any(|it| text.contains(it)))
                {
                    part.is_single = true;
                    let [decimal, hexadecimal] = UNIQUE;
                    let text = text.replace(decimal, &number.to_string());
                    return Some(text.replace(hexadecimal, &format!("{number:x}")).into());
                }
                let mut link = Link::of(value)?;
                let known = shared.get(&link.role).copied().filter(|_| link.sole.is_none());
                link.target = known.or_else(|| self.target(design, id, &link));
                shared.extend(link.target.map(|target| (link.role.clone(), target)));
                Some(link.to_value())
            });
            match value {
                value if name == METADATA => part.metadata = value,
                Value::Null => drop(part.properties.remove(name)),
                value => drop(part.properties.insert(name.clone(), value)),
            }
        }
        design.parts.insert(id, part);
        Some(())
    }

    /// Finds or adds a part for a link to lead to.
    pub fn target(&mut self, design: &mut Design, from: Id, link: &Link) -> Option<Id> {
        let is_free = |id: Id| link.sole.as_ref().is_none_or(|word| !design.is_taken(id, word));
        let fitting = design.parts.iter().filter(|(id, part)| {
            let is_other = **id != from && Some(**id) != link.target;
            part.role().is_some_and(|role| link.accepts(&part.type_name, role))
                && is_other
                && is_free(**id)
        });
        let existing = self.pick(fitting.map(|(id, _)| *id)).filter(|_| self.rng.random_bool(0.8));
        existing.or_else(|| self.add(design, Some(link), design.parts.get(&from)?.home))
    }

    /// Adds the resources of one case of some type's fixture.
    pub fn add_case(&mut self, design: &mut Design) -> Option<()> {
        let (type_name, of) = self.pick(TYPES.iter())?;
        let case = self.pick(&of.cases)?;
        let names = case.resources.keys().map(String::as_str).chain([SUBJECT]);
        let ids: BTreeMap<_, _> = names.map(|name| (name, self.next_id())).collect();
        let part = |name: &str, type_name: &str, properties: Object| Part {
            name: name.to_owned(),
            type_name: type_name.to_owned(),
            properties,
            is_single: true,
            ..Part::default()
        };
        for (name, resource) in &case.resources {
            let properties = with_links(&resource["properties"], &ids);
            let mut other = part(name, resource["type"].as_str()?, properties);
            let after = &resource["depends_on"];
            let after = after.as_array().into_iter().flatten().chain([after]);
            other.depends_on = after.filter_map(|it| ids.get(it.as_str()?).copied()).collect();
            other.update_policy = resource["update_policy"].clone();
            design.parts.insert(ids[name.as_str()], other);
        }
        let stages = stages_of(case, &ids);
        let mut subject = part(SUBJECT, type_name, self.pick(&stages)?.clone());
        subject.depends_on = case.resources.keys().map(|name| ids[name.as_str()]).collect();
        design.parts.insert(ids[SUBJECT], subject);
        design.files.extend(case.files.clone());
        self.stages.insert(ids[SUBJECT], stages);
        Some(())
    }

    /// A nest that is in no design yet: a template as a type, or one of the types' forms.
    pub fn nest(&mut self, home: Home) -> (Id, Nest) {
        let id = self.next_id();
        let forms = TYPES.iter().flat_map(|(name, of)| {
            of.notes.forms.iter().map(move |form| (name.clone(), form.name.clone()))
        });
        let nest = Nest {
            name: format!("nest{id}"),
            file: format!("nest{id}.template"),
            home,
            form: self.pick(forms).filter(|_| self.rng.random_bool(0.65)),
            count: self.rng.random_range(1..=2),
            has_parameters: self.rng.random_bool(0.4),
            is_direct: false,
        };
        (id, nest)
    }
}

/// The lowest is taken, so one part often takes an address or a name that another has just left.
fn unused_number(design: &Design) -> Option<u8> {
    let text = Value::from_iter(design.parts.values().map(|it| it.properties.clone())).to_string();
    (200..250).find(|it| !text.contains(&it.to_string()) && !text.contains(&format!(":{it:x}\"")))
}

fn stages_of(case: &Case, ids: &BTreeMap<&str, Id>) -> Vec<Object> {
    let stage = |updates| with_links(&json!(case.properties_after(updates)), ids);
    (0..=case.updates.len()).map(stage).collect()
}

/// Properties in which links stand for `get_resource` and `get_attr`.
fn with_links(properties: &Value, ids: &BTreeMap<&str, Id>) -> Object {
    let linked = rewrite(properties, &mut |value| {
        let (name, attr) = match value.get("get_resource") {
            Some(name) => (name, &[][..]),
            None => value.get("get_attr")?.as_array()?.split_first()?,
        };
        let target = Some(*ids.get(name.as_str()?)?);
        Some(Link { target, attr: attr.to_vec(), ..Link::default() }.to_value())
    });
    linked.as_object().cloned().unwrap_or_default()
}
