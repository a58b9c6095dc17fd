//! Parameters: how they are declared, and the values that they take.

mod bind;
mod declare;
mod report;

use cresset_contract::{Constraint, ValueType};
use serde_json::Value;

pub(crate) use bind::{bind, pseudo_parameters};
pub use declare::CONSTRAINT_KINDS;
pub(crate) use declare::Declarations;
pub(crate) use report::declared_anywhere;

use crate::syntax::Span;
use crate::{CloudCheck, python};

/// A parameter as its template declares it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Declaration {
    /// A comma-delimited list is `List` and JSON is `Map`. `Any` follows an error.
    pub value_type: ValueType,
    pub default: Option<Value>,
    pub constraints: Vec<Constraint>,
    pub description: Option<String>,
    pub label: Option<String>,
    pub tags: Vec<Value>,
    pub hidden: bool,
    pub immutable: bool,
    /// The place of its name.
    pub span: Span,
}

/// A parameter with its value.
#[derive(Clone, Default)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its value, unless some or all of that is not known yet.
    pub value: Option<Value>,
    /// Whether its value, and what is built from it, is kept out of sight.
    pub hidden: bool,
    /// Whether an update may not change it.
    pub immutable: bool,
    /// A JSON value with null for each of the unknown parts.
    pub(crate) partial: Option<Value>,
    pub(crate) unknown: Vec<String>,
    pub(crate) shown: String,
    pub(crate) cloud_checks: Vec<CloudCheck>,
}

impl Parameter {
    pub(crate) fn known_part(&self) -> Option<&Value> {
        self.value.as_ref().or(self.partial.as_ref())
    }
}

impl std::fmt::Debug for Parameter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.name, self.shown)
    }
}

/// The items of a comma-delimited list. Spaces around them are kept.
pub(crate) fn list_items(value: &Value) -> Option<Value> {
    match value {
        Value::Array(items) => Some(items.iter().map(python::text).collect()),
        Value::String(text) if text.is_empty() => Some(Value::Array(Vec::new())),
        Value::String(text) => Some(text.split(',').collect()),
        _ => None,
    }
}
