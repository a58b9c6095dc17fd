//! The edits that people make to a template.

use std::collections::BTreeSet;

use cresset_contract::{Object, ValueType};
use rand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::design::{Design, Id, Link, Part, rewrite};
use super::editor::Editor;
use super::types::{Inline, TYPES, Type};

/// The objects that the simulator and the lab both have, which a template may name or give by id.
pub const STOCK: &[&str] =
    &["cirros", "fedora", "m1.tiny", "m1.small", "private", "private-subnet", "public", "default"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Edit {
    Change,
    Add,
    Drop,
    Rename,
    Reorder,
    NameToId,
    IdToName,
    /// Writes out a value that the cloud would choose anyway, or leaves it out.
    StateImplied,
    ResourceToInline,
    InlineToResource,
    Swap,
    /// Points a reference at another resource, as when a volume goes to another server.
    Move,
    IntoNest,
    OutOfNest,
    MemberFile,
    /// Changes a group's count or policy, a file's name, or which values are its parameters.
    Regroup,
    Depend,
}

impl Edit {
    pub const ALL: [Self; 17] = [
        Self::Change,
        Self::Add,
        Self::Drop,
        Self::Rename,
        Self::Reorder,
        Self::NameToId,
        Self::IdToName,
        Self::StateImplied,
        Self::ResourceToInline,
        Self::InlineToResource,
        Self::Swap,
        Self::Move,
        Self::IntoNest,
        Self::OutOfNest,
        Self::MemberFile,
        Self::Regroup,
        Self::Depend,
    ];

    /// How often it is tried, beside the others. Those that seldom apply are tried more.
    pub fn weight(self) -> u32 {
        match self {
            Self::Swap => 12,
            Self::Change => 8,
            Self::Move | Self::ResourceToInline | Self::InlineToResource => 6,
            Self::MemberFile | Self::Regroup => 4,
            Self::Rename | Self::IdToName => 3,
            Self::Add | Self::Drop | Self::NameToId | Self::OutOfNest => 2,
            Self::Reorder | Self::StateImplied | Self::IntoNest | Self::Depend => 1,
        }
    }

    /// The edited design, if the edit applies and leaves a sound one.
    pub fn apply(self, editor: &mut Editor, before: &Design) -> Option<Design> {
        let mut design = before.clone();
        let id = editor.pick(design.parts.keys().copied())?;
        let home = design.parts[&id].home;
        match self {
            Self::Change => editor.change(&mut design, id)?,
            Self::Add => editor.add(&mut design, None, home).map(drop)?,
            Self::Drop => design.remove(id),
            Self::Rename => rename(editor, &mut design, id)?,
            Self::Reorder => reorder(editor, &mut design, id)?,
            Self::NameToId => design.parts.get_mut(&id)?.rewrite(|value| match value.as_str() {
                Some(name) => STOCK.contains(&name).then(|| json!({"$id": name})),
                None => {
                    (value.get("$id").is_some() || Link::of(value).is_some()).then(|| value.clone())
                }
            }),
            Self::IdToName => design.parts.get_mut(&id)?.rewrite(|it| it.get("$id").cloned()),
            Self::StateImplied => state_implied(editor, design.parts.get_mut(&id)?)?,
            Self::ResourceToInline => fold(editor, &mut design)?,
            Self::InlineToResource => unfold(editor, &mut design)?,
            Self::Swap => swap(editor, &mut design)?,
            Self::Move => retarget(editor, &mut design)?,
            Self::IntoNest => nest(editor, &mut design, id)?,
            Self::OutOfNest if editor.rng.random_bool(0.5) => design.flatten(home?),
            Self::OutOfNest => design.parts.get_mut(&id)?.home = design.nests[&home?].home,
            Self::MemberFile => {
                let nest = &design.nests[&home?];
                (!nest.is_direct && !nest.has_parameters).then_some(())?;
                editor.change(&mut design, id)?;
            }
            Self::Regroup => regroup(editor, &mut design)?,
            Self::Depend => depend(editor, &mut design, id)?,
        }
        design.drop_empty_nests();
        (design != *before && !design.parts.is_empty() && design.is_sound()).then_some(design)
    }
}

fn rename(editor: &mut Editor, design: &mut Design, id: Id) -> Option<()> {
    let part = design.parts.get_mut(&id)?;
    let name = match part.home.filter(|_| editor.rng.random_bool(0.2)) {
        Some(home) => &mut design.nests.get_mut(&home)?.name,
        None => &mut part.name,
    };
    name.push('x');
    Some(())
}

fn reorder(editor: &mut Editor, design: &mut Design, id: Id) -> Option<()> {
    let lists = design.parts.get_mut(&id)?.properties.values_mut().filter_map(Value::as_array_mut);
    match editor.pick(lists.filter(|list| list.len() > 1)) {
        Some(list) => list.reverse(),
        None => design.is_reversed ^= true,
    }
    Some(())
}

fn state_implied(editor: &mut Editor, part: &mut Part) -> Option<()> {
    let of = part.of_type()?;
    let schemas = of.manifest.properties.iter();
    let defaults = schemas.filter_map(|(name, schema)| Some((name, schema.default.as_ref()?)));
    let (name, value) = match editor.pick(&of.notes.implied) {
        Some(implied) if editor.rng.random_bool(0.6) => implied,
        _ => editor.pick(defaults)?,
    };
    match part.properties.get(name) {
        None => part.properties.insert(name.clone(), value.clone()),
        Some(stated) if stated == value => part.properties.remove(name),
        Some(_) => return None,
    };
    Some(())
}

fn is_list(inline: &Inline) -> bool {
    TYPES[&inline.type_name].manifest.properties[&inline.property].value_type == ValueType::List
}

/// The name of the property that a value in an [`Inline`] stands for.
fn variable(pattern: &Value) -> Option<&str> {
    pattern.as_str()?.strip_prefix('$')
}

/// Drops a resource, and says the same in its owner's properties.
fn fold(editor: &mut Editor, design: &mut Design) -> Option<()> {
    let ways = design.parts.iter().filter_map(|(id, part)| Some((*id, part.of_type()?)));
    let (id, inline) =
        editor.pick(ways.flat_map(|(id, of)| of.notes.inline.iter().map(move |it| (id, it))))?;
    let mut properties = design.parts[&id].properties.clone();
    let owner = Link::of(&properties.remove(&inline.owner)?)?.target?;
    let mut value = rewrite(&inline.value, &mut |pattern| {
        Some(properties.remove(variable(pattern)?).unwrap_or_default())
    });
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null());
    }
    let is_single = design.parts[&id].is_single;
    design.remove(id);
    let owner = design.parts.get_mut(&owner).filter(|it| it.type_name == inline.type_name)?;
    owner.is_single |= is_single;
    match is_list(inline) {
        true => owner
            .properties
            .entry(&inline.property)
            .or_insert(json!([]))
            .as_array_mut()?
            .push(value),
        false => drop(owner.properties.insert(inline.property.clone(), value)),
    }
    Some(())
}

/// Takes something out of a resource's properties, and makes a resource of it.
fn unfold(editor: &mut Editor, design: &mut Design) -> Option<()> {
    let mut ways = Vec::new();
    for (type_name, of) in TYPES.iter() {
        for inline in &of.notes.inline {
            let owners = design.parts.iter().filter(|(_, part)| {
                let has_it = part.properties.contains_key(&inline.property);
                part.type_name == inline.type_name && part.start.is_some() && has_it
            });
            ways.extend(owners.map(|(id, _)| (type_name, of, inline, *id)));
        }
    }
    let (type_name, of, inline, id) = editor.pick(ways)?;
    let owner = design.parts.get_mut(&id)?;
    let value = match is_list(inline) {
        true => owner.properties.get_mut(&inline.property)?.as_array_mut()?.pop()?,
        false => owner.properties.remove(&inline.property)?,
    };
    let start = of.notes.starts.first()?;
    let link = Link { target: Some(id), ..Link::of(start.properties.get(&inline.owner)?)? };
    (owner.role()? == link.role).then_some(())?;
    let mut properties = Object::from_iter([(inline.owner.clone(), link.to_value())]);
    bind(&inline.value, &value, &mut properties)?;
    let (new, home, is_single) = (editor.next_id(), owner.home, owner.is_single);
    let (name, type_name) = (format!("{}{new}", start.role.replace('-', "_")), type_name.clone());
    let part =
        Part { name, type_name, start: Some(0), properties, home, is_single, ..Part::default() };
    design.parts.insert(new, part);
    Some(())
}

/// Reads properties from a value, if it has nothing that the pattern lacks.
fn bind(pattern: &Value, value: &Value, properties: &mut Object) -> Option<()> {
    match (variable(pattern), value.as_object()) {
        (Some(name), _) => {
            properties.insert(name.to_owned(), value.clone()).is_none().then_some(())
        }
        (_, Some(fields)) => {
            fields.iter().try_for_each(|(key, field)| bind(pattern.get(key)?, field, properties))
        }
        _ => (pattern == value).then_some(()),
    }
}

/// Has two parts exchange what they hold: a reference, a list such as of addresses, or everything.
fn swap(editor: &mut Editor, design: &mut Design) -> Option<()> {
    let parts = design.parts.iter().filter(|(_, part)| part.start.is_some());
    let pairs = parts.clone().flat_map(|one| parts.clone().map(move |other| (one, other)));
    let ((one, first), (other, second)) = editor.pick(pairs.filter(|((_, a), (_, b))| {
        a.type_name == b.type_name && a.role() == b.role() && a.properties != b.properties
    }))?;
    let (ids, mut first, mut second) = ([*one, *other], first.clone(), second.clone());
    let holdings = first.properties.iter().filter(|(name, value)| {
        let is_held = value.is_array() || Link::of(value).is_some_and(|it| it.via.is_empty());
        is_held && first.start == second.start && second.properties.get(*name) != Some(value)
    });
    match editor.pick(holdings.map(|(name, _)| name.clone())) {
        Some(name) => {
            let (value, its) = (first.properties.remove(&name), second.properties.remove(&name));
            first.properties.extend(its.map(|its| (name.clone(), its)));
            second.properties.extend(value.map(|value| (name, value)));
        }
        None => {
            std::mem::swap(&mut first.properties, &mut second.properties);
            std::mem::swap(&mut first.start, &mut second.start);
        }
    }
    let is_single = first.is_single || second.is_single;
    design.parts.extend(ids.into_iter().zip([first, second].map(|it| Part { is_single, ..it })));
    Some(())
}

fn retarget(editor: &mut Editor, design: &mut Design) -> Option<()> {
    let links =
        design.parts.iter().flat_map(|(id, it)| it.links().into_iter().map(|link| (*id, link)));
    let (id, link) = editor.pick(links.filter(|(_, link)| !link.role.is_empty()))?;
    let target = Some(editor.target(design, id, &link)?);
    design.parts.get_mut(&id)?.rewrite(|value| {
        let same = Link::of(value).filter(|it| it.target == link.target)?;
        Some(Link { target, ..same }.to_value())
    });
    Some(())
}

/// Moves a part into a nest, alone or with all that is linked to it.
fn nest(editor: &mut Editor, design: &mut Design, id: Id) -> Option<()> {
    let home = design.parts[&id].home;
    let mut moving = BTreeSet::from([id]);
    let mut is_growing = editor.rng.random_bool(0.7);
    while is_growing {
        let before = moving.len();
        for (other, part) in &design.parts {
            if moving.contains(other) || !part.needs().is_disjoint(&moving) {
                moving.extend(part.needs().into_iter().chain([*other]));
            }
        }
        is_growing = moving.len() > before;
    }
    let existing =
        editor.pick(design.nests.keys().copied()).filter(|_| editor.rng.random_bool(0.3));
    let into = existing.unwrap_or_else(|| {
        let (new, mut nest) = editor.nest(home);
        nest.is_direct = nest.is_group() && moving.len() == 1 && editor.rng.random_bool(0.6);
        design.nests.insert(new, nest);
        new
    });
    let parts = design.parts.iter_mut().filter(|(id, it)| moving.contains(id) && it.home == home);
    parts.for_each(|(_, part)| part.home = Some(into));
    Some(())
}

fn regroup(editor: &mut Editor, design: &mut Design) -> Option<()> {
    let nest = editor.pick(design.nests.values_mut())?;
    match editor.rng.random_range(0..6) {
        0 | 1 if nest.is_group() => nest.count = editor.rng.random_range(0..=3),
        2 | 3 => {
            let (type_name, form) = nest.form.as_mut()?;
            form.clone_from(&editor.pick(&Type::named(type_name)?.notes.forms)?.name);
        }
        4 if !nest.is_direct => nest.file.insert_str(0, "new-"),
        5 if !nest.is_direct => nest.has_parameters ^= true,
        _ => return None,
    }
    Some(())
}

/// Adds a `depends_on`, or turns one round.
fn depend(editor: &mut Editor, design: &mut Design, id: Id) -> Option<()> {
    let others = design.parts.iter().filter(|(other, it)| **other != id && it.start.is_some());
    let other = editor.pick(others.map(|(other, _)| *other))?;
    design.parts.get_mut(&other)?.depends_on.remove(&id);
    design.parts.get_mut(&id).filter(|it| it.start.is_some())?.depends_on.insert(other);
    Some(())
}
