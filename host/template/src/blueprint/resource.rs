//! One resource's definition, and how it is read from a template.

use std::fmt;
use std::sync::Arc;

use cresset_contract::TypeManifest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Blueprint;
use crate::diagnostic::quote;
use crate::eval::{Evaluator, NothingKnown};
use crate::function::Grammar;
use crate::syntax::{Entry, Kind, Node, Span};
use crate::value::show;
use crate::{Diagnostic, Hook, Implementation, PLACEHOLDER_TYPE, Restricted, Version};

/// What deleting a resource does to the object behind it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeletionPolicy {
    /// It is deleted.
    #[default]
    Delete,
    /// It is left as it is.
    Retain,
    /// It is deleted once its data is saved.
    Snapshot,
}

impl fmt::Display for DeletionPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One resource of a blueprint.
#[derive(Debug, Clone)]
pub struct ResourceDef {
    /// Its name.
    pub name: String,
    /// Its type, as written.
    pub type_name: String,
    /// What it is for.
    pub description: Option<String>,
    /// What makes it, after the registry.
    pub implementation: Implementation,
    /// Its type's schemas. A nested template's come from its parameters and outputs.
    pub schema: Arc<TypeManifest>,
    /// The positions of all that it waits for: `depends_on`, and every reference.
    pub depends_on: Vec<usize>,
    /// The positions of those that its properties refer to.
    pub referenced: Vec<usize>,
    /// What deleting it does. An external resource is always retained.
    pub deletion_policy: DeletionPolicy,
    /// The id of the existing object that it stands for.
    pub external_id: Option<String>,
    /// It stands for an existing object, though the id may come from a parameter with no value yet.
    pub external: bool,
    /// Where work on it pauses.
    pub hooks: Vec<Hook>,
    /// What an update may not do to it.
    pub restricted_actions: Vec<Restricted>,
    /// Its name and body as written.
    pub(super) entry: Entry,
    /// Its condition is true, and not merely undecided.
    pub(super) certain: bool,
    /// The registry's entry that maps it to a template.
    pub(super) registry_key: Option<Box<str>>,
}

impl ResourceDef {
    /// The names of the properties that the template writes, without those that have defaults.
    pub fn written_properties(&self, version: Version) -> impl Iterator<Item = &str> {
        let written = self.entry.value.get(version.words().properties);
        written.into_iter().flat_map(|node| node.entries()).map(|entry| &*entry.key)
    }

    /// Whether the template gives it any metadata.
    pub fn has_metadata(&self, version: Version) -> bool {
        self.entry.value.get(version.words().metadata).is_some_and(|node| !node.is_blank())
    }

    /// Heat looks no further into a placeholder's definition than its references.
    pub(super) fn is_placeholder(&self) -> bool {
        matches!(&self.implementation, Implementation::Plugin(name) if name == PLACEHOLDER_TYPE)
    }

    /// Fails unless its type has an attribute of this name.
    pub fn check_attribute(&self, name: &str) -> Result<(), Diagnostic> {
        let known = self.schema.open_attributes
            || name == "show"
            || self.schema.attributes.contains_key(name);
        if known { Ok(()) } else { Err(self.no_attribute("attribute", name)) }
    }

    /// Heat finds a nested template's missing output only when it is read.
    pub(crate) fn check_output(&self, name: &str) -> Result<(), Diagnostic> {
        let nested = matches!(self.implementation, Implementation::Template(_));
        let known = name.starts_with("resource.")
            || name == "show"
            || self.schema.attributes.contains_key(name);
        if known || !nested { Ok(()) } else { Err(self.no_attribute("output", name)) }
    }

    fn no_attribute(&self, noun: &str, name: &str) -> Diagnostic {
        let message =
            format!("{} ({}) has no {noun} {}", quote(&self.name), self.schema.name, quote(name));
        let error = Diagnostic::error(message);
        let names: Vec<_> = self.schema.attributes.keys().map(String::as_str).collect();
        if (1..=12).contains(&names.len()) {
            error.offering(name, &names)
        } else {
            error.suggesting(name, names)
        }
    }
}

/// The parts of a definition that are settled before anything is made.
#[derive(Default)]
pub(super) struct Header {
    pub type_name: Option<(String, Span)>,
    /// `None` while its condition is undecided.
    pub enabled: Option<bool>,
    pub deletion_policy: DeletionPolicy,
    pub external_id: Option<String>,
    /// It has an `external_id` whose value is not known.
    pub awaits_id: bool,
}

/// Reads headers, and checks the form of the definitions around them.
pub(super) struct HeaderReader<'a> {
    blueprint: &'a Blueprint,
    version: Version,
    keys: Vec<&'static str>,
    pub findings: Vec<Diagnostic>,
}

impl<'a> HeaderReader<'a> {
    pub fn new(blueprint: &'a Blueprint) -> Self {
        let version = blueprint.template().version();
        Self { blueprint, version, keys: version.resource_keys(), findings: Vec::new() }
    }

    fn report(&mut self, span: Span, finding: Diagnostic) {
        self.findings.push(self.blueprint.template().place(span, finding));
    }

    pub fn read(&mut self, entry: &Entry) -> Header {
        let (body, words) = (&entry.value, self.version.words());
        for field in body.entries() {
            self.check_field(field);
        }
        let type_name =
            body.get(words.type_name).and_then(|node| Some((node.text()?.to_owned(), node.span)));
        if body.get(words.type_name).is_none() {
            self.report(
                entry.span,
                Diagnostic::error(format!("it must be a map with a {}", words.type_name)),
            );
        }
        let mut evaluator = Evaluator::new(self.blueprint, &NothingKnown);
        let condition = body.given(words.condition).filter(|_| self.version.has_conditions());
        let enabled = condition.map_or(Some(true), |node| evaluator.decide(node));
        let mut header = Header { type_name, enabled, ..Header::default() };
        if let Some(node) = body.get(words.deletion_policy) {
            header.deletion_policy = self.deletion_policy(node.span, &evaluator.evaluate(node));
        }
        if let Some(node) = body
            .get("external_id")
            .filter(|_| self.version >= Version::Newton && enabled != Some(false))
        {
            let id = evaluator.evaluate(node);
            header.awaits_id = !id.is_known();
            let id = id.value;
            header.external_id =
                Some(crate::python::text(&id)).filter(|text| !id.is_null() && !text.is_empty());
            header.deletion_policy = DeletionPolicy::Retain;
        }
        self.findings.append(&mut evaluator.errors);
        header
    }

    fn check_field(&mut self, field: &Entry) {
        let (key, value, words) = (&*field.key, &field.value, self.version.words());
        if !self.keys.contains(&key) {
            let error = self.version.unknown_key("key", key, Version::resource_keys);
            let finding = if self.version.is_hot() { error } else { ignored(error) };
            return self.report(field.span, finding);
        }
        let text = value.text().is_some();
        let call = |grammar: fn(Version) -> Grammar| grammar(self.version).call(value).is_some();
        let (fits, expected) = if key == words.type_name || key == words.description {
            (text, "a string")
        } else if key == words.depends_on {
            let names =
                value.list().is_some_and(|items| items.iter().all(|item| item.text().is_some()));
            (text || names, "a name or a list of names")
        } else if key == words.condition {
            (
                text || matches!(value.kind, Kind::Bool(_)) || call(Grammar::for_conditions),
                "a condition",
            )
        } else if key == words.deletion_policy || key == "external_id" {
            (text || call(Grammar::for_values), "a string")
        } else {
            (value.map().is_some(), "a map")
        };
        if !fits {
            let error =
                Diagnostic::error(format!("{key} must be {expected}, not {}", value.describe()));
            self.report(
                field.span,
                if value.is_null() { error.with_help("remove it, or fill it in") } else { error },
            );
        }
    }

    fn deletion_policy(&mut self, span: Span, policy: &crate::eval::Partial) -> DeletionPolicy {
        let lower_case = self.version >= Version::Newton;
        let named = |choice: &DeletionPolicy| {
            let name = choice.to_string();
            policy.value == name || (lower_case && policy.value == name.to_lowercase())
        };
        let found = [DeletionPolicy::Delete, DeletionPolicy::Retain, DeletionPolicy::Snapshot]
            .into_iter()
            .find(named);
        if found.is_none() && policy.value != Value::Null {
            let message =
                format!("unknown deletion policy {}", show(&policy.value, policy.is_sensitive()));
            let written = policy.value.as_str().unwrap_or_default();
            self.report(
                span,
                Diagnostic::error(message).offering(written, &["Delete", "Retain", "Snapshot"]),
            );
        }
        found.unwrap_or_default()
    }
}

/// An unknown key that Heat passes over in silence.
pub(super) fn ignored(mut error: Diagnostic) -> Diagnostic {
    error.message.push_str(" is ignored");
    error.into_warning()
}

/// The names under `depends_on`.
pub(super) fn named_dependencies(
    body: &Node,
    version: Version,
) -> impl Iterator<Item = (&str, Span)> {
    let node = body.get(version.words().depends_on);
    let items = node.map(|node| node.list().unwrap_or(std::slice::from_ref(node)));
    items.into_iter().flatten().filter_map(|item| Some((item.text()?, item.span)))
}
