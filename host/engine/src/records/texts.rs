//! The long texts of a record, such as user data, which are stored apart from it.
//!
//! A record is written many times in a task, and a group's members often have the same text.

use cresset_contract::Object;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::strings;

/// A shorter text costs less to write again than to keep track of.
const LEAST_BYTES: usize = 2_048;

/// The maps of a record that give up their long texts.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Field {
    Properties,
    Attributes,
    Attempted,
    Baseline,
    UpdateFrom,
    UpdateNew,
}

/// The place of a text that a stored record lacks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub field: Field,
    /// Its number in [`texts_of`] that field.
    pub position: usize,
    pub text_id: String,
}

pub(crate) fn is_long(text: &str) -> bool {
    text.len() >= LEAST_BYTES
}

pub(super) fn has_long_text(map: &Object) -> bool {
    strings(map.values()).any(is_long)
}

/// Every text at any depth of a map, in the order in which it is written.
pub(crate) fn texts_of(map: &mut Object) -> Vec<&mut String> {
    let (mut texts, mut open) = (Vec::new(), Vec::from_iter(map.values_mut().rev()));
    while let Some(value) = open.pop() {
        match value {
            Value::String(text) => texts.push(text),
            Value::Array(items) => open.extend(items.iter_mut().rev()),
            Value::Object(map) => open.extend(map.values_mut().rev()),
            _ => {}
        }
    }
    texts
}
