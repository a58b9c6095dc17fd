//! Things that have one holder at a time.

use serde::{Deserialize, Serialize};

use crate::is_default;

/// One thing that a resource holds or wants. `wit/exports.wit` documents the fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Claim {
    pub key: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub on: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fixed: bool,
}

impl Claim {
    /// Whether the two are about one thing, so that they cannot have different holders.
    pub fn overlaps(&self, other: &Self) -> bool {
        let covers = |a: &Self, b: &Self| {
            a.key.strip_suffix('*').is_some_and(|start| b.key.starts_with(start))
        };
        self.key == other.key || covers(self, other) || covers(other, self)
    }

    /// Whether one can be handed over as the other, with no change in the cloud.
    pub fn matches(&self, other: &Self) -> bool {
        self.key == other.key && self.value == other.value
    }
}
