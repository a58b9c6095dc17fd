//! The schemas of a type's properties and attributes.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use crate::is_default;

/// Property schemas by name, in the author's order.
pub type Properties = IndexMap<String, Property>;

/// The types of value, as Heat names them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum ValueType {
    String,
    Integer,
    Number,
    Boolean,
    List,
    Map,
    #[default]
    Any,
}

/// The schema of one property, or of one part of a property.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Property {
    /// What kind of value it takes.
    #[serde(rename = "type")]
    pub value_type: ValueType,
    /// What it is for.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// Whether a template must give it.
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    /// Its value when a template gives none.
    #[serde(skip_serializing_if = "is_default")]
    pub default: Option<Value>,
    /// What a value must satisfy.
    #[serde(skip_serializing_if = "is_default")]
    pub constraints: Vec<Constraint>,
    /// A change is made in place, not by replacement.
    #[serde(skip_serializing_if = "is_default")]
    pub update_allowed: bool,
    /// A change is refused.
    #[serde(skip_serializing_if = "is_default")]
    pub immutable: bool,
    /// Its value is kept out of events, previews, messages and logs.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: bool,
    /// A template that gives it is refused, as Heat refuses one that it has not implemented.
    #[serde(skip_serializing_if = "is_default")]
    pub unimplemented: bool,
    /// Whether it is meant to be used.
    #[serde(skip_serializing_if = "is_default")]
    pub support: Support,
    /// The schema of a list's items.
    #[serde(skip_serializing_if = "is_default")]
    pub items: Option<Box<Property>>,
    /// The schemas of a map's keys. Without them, any keys are accepted.
    #[serde(skip_serializing_if = "is_default")]
    pub properties: Option<Properties>,
}

/// A rule for a value, and the words for a value that breaks it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Constraint {
    /// The rule.
    #[serde(flatten)]
    pub rule: Rule,
    /// Shown when the rule is broken.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: Option<String>,
}

/// The rules of Heat's constraints, in their JSON form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Rule {
    Range {
        #[serde(default, skip_serializing_if = "is_default")]
        min: Option<Number>,
        #[serde(default, skip_serializing_if = "is_default")]
        max: Option<Number>,
    },
    Length {
        #[serde(default, skip_serializing_if = "is_default")]
        min: Option<u64>,
        #[serde(default, skip_serializing_if = "is_default")]
        max: Option<u64>,
    },
    Modulo {
        step: Number,
        offset: Number,
    },
    AllowedValues(Vec<Value>),
    AllowedPattern(String),
    /// A named check such as `ip_addr`, or `nova.flavor` against the cloud.
    CustomConstraint(String),
}

/// The schema of one attribute.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Attribute {
    /// What kind of value it has. Null is always allowed.
    #[serde(rename = "type")]
    pub value_type: ValueType,
    /// What it tells.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// It can change at any time, so the host asks the plugin at each read.
    #[serde(skip_serializing_if = "is_default")]
    pub live: bool,
    /// It is stored, and asked for again when an update changes a resource that the
    /// properties refer to.
    #[serde(skip_serializing_if = "is_default")]
    pub refreshed: bool,
    /// Its value, and what is built from it, is kept out of events, previews,
    /// messages and logs.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: bool,
    /// Whether it is meant to be used.
    #[serde(skip_serializing_if = "is_default")]
    pub support: Support,
}

/// Whether a type, property or attribute is meant to be used.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Support {
    /// The status.
    pub status: SupportStatus,
    /// Why, and what to use instead.
    #[serde(skip_serializing_if = "is_default")]
    pub message: Option<String>,
}

/// Heat's support statuses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum SupportStatus {
    /// It works.
    #[default]
    Supported,
    /// It works, and something else is better.
    Deprecated,
    /// It works, and lists leave it out.
    Hidden,
    /// It may not work.
    Unsupported,
}
