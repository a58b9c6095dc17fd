//! The rights that the driver needs for a declared type.

use super::{Mapping, Role};
use crate::capability::Use;
use crate::cloud::{Kind, MadeBy};
use crate::writer::Writer;

pub(crate) const fn write(kind: &Kind, mappings: &[Mapping], out: &mut Writer) {
    assert!(
        kind.marker.is_some()
            || !kind.natural_key.is_empty()
            || matches!(kind.made_by, MadeBy::PutAtId),
        "the kind of a declared type needs a marker or a natural key, to be found after a lost answer"
    );
    kind.write_use(Use::Manage, out);
    kind.write_use(Use::Read, out);
    write_gate(kind, out);
    if !kind.tags_path.is_empty() {
        kind.write_put_below(kind.tags_path, out);
    }
    let parents = write_properties(kind, mappings, out);
    assert!(parents == depth(kind), "each of the kind's parents needs a `parent` property");
}

/// Gives the number of `parent` properties.
const fn write_properties(kind: &Kind, mut mappings: &[Mapping], out: &mut Writer) -> usize {
    let mut parents = 0;
    while let [mapping, rest @ ..] = mappings {
        mappings = rest;
        let property = match mapping {
            Mapping::One(property) => property,
            Mapping::Flattened(inner) => {
                parents += write_properties(kind, inner, out);
                continue;
            }
        };
        match (property.role, property.refers) {
            (Role::Owner, _) => kind.write_create(&["other_projects"], out),
            (Role::Parent, None) => panic!("a `parent` property needs `refers`"),
            (Role::Parent, Some(_)) => parents += 1,
            _ => {}
        }
        if let Some(other) = property.refers {
            other.write_use(Use::LookUp, out);
            write_gate(other, out);
        }
        if property.is_changed()
            || matches!(property.role, Role::Extra)
            || kind.has_marker_in(property.field)
        {
            kind.write_use(Use::Change, out);
        }
    }
    parents
}

const fn depth(kind: &Kind) -> usize {
    match kind.parent {
        Some(parent) => 1 + depth(parent),
        None => 0,
    }
}

/// Nothing in the properties names the object that a kind is behind.
const fn write_gate(kind: &Kind, out: &mut Writer) {
    if let Some((gate, _)) = kind.gate {
        gate.allow("GET", "/*").write(out);
        write_gate(gate, out);
    }
}
