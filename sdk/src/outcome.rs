//! What the methods of a resource take and give.

use serde_json::{Value, json};

use crate::attributes::Origin;
use crate::bindings::exports::cresset::plugin::order;
use crate::bindings::host::types;
use crate::{Attributes, Object, ValueExt};

/// What a finished action leaves for the template to read.
///
/// An attribute that it lacks is asked of [`Resource::attribute`](crate::Resource::attribute).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Outcome {
    reference: Option<String>,
    attributes: Object,
}

impl Outcome {
    /// No attributes, and the physical id as the reference.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what `get_resource` and `Ref` give.
    pub fn reference(mut self, reference: impl Into<String>) -> Self {
        self.reference = Some(reference.into());
        self
    }

    /// Stores one attribute.
    pub fn attribute(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.attributes.insert(name.to_owned(), value.into());
        self
    }

    /// Stores each field that is not `live`.
    pub fn attributes<A: Attributes>(self, attributes: &A) -> Self {
        self.store(A::ORIGINS, attributes.values())
    }

    /// Stores each attribute that is not `live`, taken from a cloud object's
    /// body: the member of the same name, or the one that `from` names.
    pub fn pick<A: Attributes>(self, body: &Value) -> Self {
        self.store(A::ORIGINS, A::ORIGINS.iter().map(|it| body.at(it.from).clone()).collect())
    }

    fn store(self, origins: &[Origin], values: Vec<Value>) -> Self {
        let stored = origins.iter().zip(values).filter(|(origin, _)| !origin.live);
        stored.fold(self, |outcome, (origin, value)| outcome.attribute(origin.name, value))
    }
}

impl From<Outcome> for types::Outcome {
    fn from(outcome: Outcome) -> Self {
        let attributes = Value::Object(outcome.attributes).to_string();
        Self { reference: outcome.reference, attributes }
    }
}

/// The live state of a resource, for checks and drift.
#[derive(Debug, Clone)]
#[must_use]
pub struct Observation {
    /// None if the resource is gone.
    properties: Option<Object>,
    problem: Option<String>,
    outage: Option<String>,
}

impl Observation {
    /// The resource exists, and is healthy unless a problem is added.
    pub fn present() -> Self {
        Self { properties: Some(Object::new()), problem: None, outage: None }
    }

    /// The resource no longer exists.
    pub fn gone() -> Self {
        Self { properties: None, problem: None, outage: None }
    }

    /// Adds the live value of a property. Give it as the template wrote it
    /// where the two mean the same, or it shows as drift.
    pub fn property(mut self, name: &str, value: impl Into<Value>) -> Self {
        if let Some(properties) = &mut self.properties {
            properties.insert(name.to_owned(), value.into());
        }
        self
    }

    /// Says why a resource that is sound is out of service, as a stopped server is.
    /// That fails a check, and leads to no replacement.
    pub fn outage(mut self, outage: impl Into<String>) -> Self {
        self.outage = Some(outage.into());
        self
    }

    /// Says why the resource is beyond repair. That fails a check, and if it still
    /// holds at the next update, the resource is replaced.
    pub fn problem(mut self, problem: impl Into<String>) -> Self {
        self.problem = Some(problem.into());
        self
    }

    pub(crate) fn into_json(self) -> Value {
        let Some(properties) = self.properties else { return Value::Null };
        let mut body = json!({"problem": self.problem, "outage": self.outage}).without_nulls();
        body["properties"] = properties.into();
        body
    }
}

/// Labels that order the resources of one stack: a resource waits for each one
/// that provides a label it follows.
#[derive(Debug, Clone, Default)]
pub struct Ordering {
    provides: Vec<String>,
    follows: Vec<String>,
}

impl Ordering {
    /// No labels.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a label that others may wait for.
    pub fn provide(&mut self, label: impl Into<String>) {
        self.provides.push(label.into());
    }

    /// Adds a label to wait for.
    pub fn follow(&mut self, label: impl Into<String>) {
        self.follows.push(label.into());
    }
}

impl From<Ordering> for order::Ordering {
    fn from(ordering: Ordering) -> Self {
        Self { provides: ordering.provides, follows: ordering.follows }
    }
}

/// An object that exists already, for [`Resource::import_existing`](crate::Resource::import_existing).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Existing {
    /// Its id, which is empty if the export had none.
    pub id: String,
    /// It comes from `external_id`, so it is only ever read. Otherwise the
    /// stack adopts it, and the plugin claims what it now owns.
    pub external: bool,
    /// The `resource_data` of the export.
    pub data: Value,
    /// The template of the resource's child stack in the export, or null.
    pub template: Value,
    /// The resource's metadata in the export, or null.
    pub metadata: Value,
}

impl Existing {
    pub(crate) fn from_json(source: &Value) -> Self {
        Self {
            id: source.text("id").to_owned(),
            external: source["external"] == true,
            data: source["data"].clone(),
            template: source["template"].clone(),
            metadata: source["metadata"].clone(),
        }
    }
}

/// What an older version of the plugin stored for a resource. A unit test can
/// start from the default, which is empty.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct State {
    /// The properties.
    pub properties: Object,
    /// The stored attributes.
    pub attributes: Object,
    /// The private data.
    pub data: Object,
}

impl State {
    pub(crate) fn from_json(state: &Value) -> Self {
        let part = |name| state.at(name).as_object().cloned().unwrap_or_default();
        Self { properties: part("properties"), attributes: part("attributes"), data: part("data") }
    }

    pub(crate) fn into_json(self) -> Value {
        let mut parts = Object::new();
        parts.insert("properties".to_owned(), self.properties.into());
        parts.insert("attributes".to_owned(), self.attributes.into());
        parts.insert("data".to_owned(), self.data.into());
        parts.into()
    }
}
