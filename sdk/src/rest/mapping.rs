//! What each property is to a REST service. `#[derive(Properties)]` writes it.

use serde_json::Value;

use crate::cloud::Kind;
use crate::parse_json;

/// A field of a struct of properties.
#[derive(Debug)]
pub enum Mapping {
    /// One property.
    One(Mapped),
    /// The fields of another struct.
    Flattened(&'static [Mapping]),
}

/// One property.
#[derive(Debug)]
pub struct Mapped {
    /// In templates.
    pub name: &'static str,
    /// In the service's bodies.
    pub field: &'static str,
    /// What becomes of it.
    pub role: Role,
    /// The kind that its value names.
    pub refers: Option<&'static Kind>,
    /// The key under which each item of its list stands in an object of its own, or empty.
    pub each: &'static str,
    /// The JSON of the value that undoes it, or empty.
    pub unset: &'static str,
    /// The extension that it needs, or empty.
    pub needs: &'static str,
    /// Why a change in place is refused, or empty.
    pub fixed: &'static str,
    /// A change is made in place.
    pub is_updated: bool,
    /// An empty list is not the same as none.
    pub is_optional: bool,
    /// A check compares it with the object.
    pub is_watched: bool,
}

/// What becomes of a property.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is sent.
    Field,
    /// It is sent, and is a generated name if it is left out.
    Name,
    /// It is sent, and names the project that is to own the object.
    Owner,
    /// It goes in the path.
    Parent,
    /// It is a map of further fields.
    Extra,
    /// Only hooks use it.
    Local,
}

impl Mapped {
    pub(super) fn unset(&self) -> Option<Value> {
        parse_json(self.unset).ok()
    }

    pub(super) fn is_sent(&self) -> bool {
        matches!(self.role, Role::Field | Role::Name | Role::Owner)
    }

    /// Whether an update sends it.
    pub(super) const fn is_changed(&self) -> bool {
        self.is_updated && self.fixed.is_empty() && !matches!(self.role, Role::Local)
    }
}

/// Each property, in order.
pub(super) fn each(mappings: &'static [Mapping]) -> Vec<&'static Mapped> {
    let one = |mapping: &'static Mapping| match mapping {
        Mapping::One(one) => vec![one],
        Mapping::Flattened(inner) => each(inner),
    };
    mappings.iter().flat_map(one).collect()
}

/// The name of the property that has a role, or the empty text.
pub(super) fn named(mappings: &'static [Mapping], role: Role) -> &'static str {
    each(mappings).into_iter().find(|it| it.role == role).map_or("", |it| it.name)
}
