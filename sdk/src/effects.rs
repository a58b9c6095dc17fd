//! What an update in place means for other resources, for previews.

use serde_json::{Value, json};

use crate::Object;

/// Which attributes an update leaves alone, and whether it can be undone.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// let grown = Effects::contained().changing(&["size"]).irreversible("a disk cannot shrink");
/// assert_ne!(grown, Effects::contained());
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Effects {
    stable: Vec<String>,
    changing: Vec<String>,
    values: Object,
    is_contained: bool,
    irreversible: Option<String>,
}

impl Effects {
    /// Any attribute may change, of this resource and of those that refer to it.
    pub fn unknown() -> Self {
        Self::default()
    }

    /// No attribute changes, of this resource or of another.
    pub fn contained() -> Self {
        Self { is_contained: true, ..Self::unknown().stable(&["*"]) }
    }

    /// These attributes keep their values. A name may end in `*`.
    pub fn stable(mut self, attributes: &[&str]) -> Self {
        self.stable.extend(attributes.iter().map(|name| (*name).to_owned()));
        self
    }

    /// These attributes may change, whatever else is said. A name may end in `*`.
    pub fn changing(mut self, attributes: &[&str]) -> Self {
        self.changing.extend(attributes.iter().map(|name| (*name).to_owned()));
        self
    }

    /// A stored attribute will have this value, whatever else is said.
    pub fn becoming(mut self, attribute: &str, value: impl Into<Value>) -> Self {
        self.values.insert(attribute.to_owned(), value.into());
        self
    }

    /// The `refreshed` attributes of resources that refer to this one may change, as a
    /// server's addresses do with its port's.
    pub fn spreading(mut self) -> Self {
        self.is_contained = false;
        self
    }

    /// Says why a rollback could not undo the update.
    pub fn irreversible(mut self, reason: impl Into<String>) -> Self {
        self.irreversible = Some(reason.into());
        self
    }

    pub(crate) fn into_json(self) -> Value {
        json!({
            "stable": self.stable,
            "changing": self.changing,
            "values": self.values,
            "contained": self.is_contained,
            "irreversible": self.irreversible,
        })
    }
}
