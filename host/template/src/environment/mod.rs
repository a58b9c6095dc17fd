//! Environments: parameter values, and the registry that maps type names.

mod glob;
mod merge;
mod registry;

use cresset_contract::Object;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use registry::{
    Catalog, DEFAULT_ALIASES, Hook, Implementation, PLACEHOLDER_TYPE, RETIRED_TYPES, Restricted,
};
pub(crate) use registry::{Registry, Resolution};

use crate::diagnostic::quote;
use crate::parameter::declared_anywhere;
use crate::syntax::Document;
use crate::value::{MASK, child_pointer, kind};
use crate::{Diagnostic, Diagnostics, Library, Limits, Template, python};

const SECTIONS: [&str; 6] = [
    "parameters",
    "parameter_defaults",
    "resource_registry",
    "parameter_merge_strategies",
    "encrypted_param_names",
    "event_sinks",
];

/// An environment, in the JSON shape that Heat gives it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Environment {
    /// Values for the root template's parameters.
    pub parameters: Object,
    /// Defaults for parameters of that name in any template, nested ones too.
    pub parameter_defaults: Object,
    /// Type mappings, and under `resources` the entries for single resources.
    pub resource_registry: Object,
    /// Accepted for Heat's sake: every parameter is encrypted at rest.
    pub encrypted_param_names: Vec<String>,
    /// Where Heat would also send events.
    pub event_sinks: Vec<Value>,
    /// How this file's parameters combine with those of earlier files.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub parameter_merge_strategies: Object,
}

/// An error, with the JSON pointer of its cause.
type Pointed = (String, Diagnostic);

impl Environment {
    /// The keys at the top of an environment file.
    pub const SECTIONS: [&str; 6] = SECTIONS;

    /// Reads one environment file, in YAML or JSON.
    pub fn parse(name: &str, text: &str, limits: &Limits) -> Result<Self, Diagnostics> {
        let Document { source, root, .. } = Document::parse(name, text, limits)?;
        let place = |(pointer, error): Pointed| {
            source.place(root.locate(&pointer).unwrap_or(root.span), error)
        };
        Self::read(root.to_value())
            .map_err(|errors| Diagnostics(errors.into_iter().map(place).collect()))
    }

    /// Checks an environment that came as JSON. Null is the empty one.
    pub fn from_value(value: Value) -> Result<Self, Diagnostics> {
        Self::read(value)
            .map_err(|errors| Diagnostics(errors.into_iter().map(|(_, e)| e).collect()))
    }

    fn read(mut value: Value) -> Result<Self, Vec<Pointed>> {
        if let Value::Object(sections) = &mut value {
            // Heat takes `[]` for an empty map, and `{}` for an empty list.
            let is_empty = |it: &Value| (it.is_array() || it.is_object()) && !python::truthy(it);
            sections.retain(|name, section| !(SECTIONS.contains(&&name[..]) && is_empty(section)));
        }
        let whole = |message: String| vec![(String::new(), Diagnostic::error(message))];
        let sections = match &value {
            Value::Null => return Ok(Self::default()),
            Value::Object(sections) => sections,
            other => {
                return Err(whole(format!(
                    "an environment must be a map of sections, not {}",
                    kind(other)
                )));
            }
        };
        let misshapen = |(name, section): (&String, _)| {
            Some((child_pointer("", name), check_section(name, section)?))
        };
        let mut errors: Vec<_> = sections.iter().filter_map(misshapen).take(100).collect();
        if let Some(Value::Object(entries)) = sections.get("resource_registry") {
            registry::check(entries, "/resource_registry", &mut errors);
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        serde_json::from_value(value)
            .map_err(|error| whole(format!("invalid environment: {error}")))
    }

    /// The value that it gives to a parameter of the root template.
    pub(crate) fn value_of(&self, name: &str) -> Option<&Value> {
        let sections = [&self.parameters, &self.parameter_defaults];
        sections.into_iter().filter_map(|section| section.get(name)).find(|value| !value.is_null())
    }

    /// About how many bytes of memory it takes.
    pub fn weight(&self) -> usize {
        let maps = [
            &self.parameters,
            &self.parameter_defaults,
            &self.resource_registry,
            &self.parameter_merge_strategies,
        ];
        maps.into_iter().map(crate::value::map_weight).sum::<usize>()
            + self.event_sinks.iter().map(crate::value::weight).sum::<usize>()
            + self.encrypted_param_names.iter().map(String::len).sum::<usize>()
    }

    /// The environment as it may be shown: without the value of any parameter that
    /// the template, or a template among its files, declares hidden.
    pub fn masked(&self, template: &Template, library: &Library) -> Self {
        let declared = declared_anywhere(template, library);
        let mut shown = self.clone();
        for (name, value) in shown.parameters.iter_mut().chain(&mut shown.parameter_defaults) {
            if declared.get(name).is_some_and(|declaration| declaration.hidden) {
                *value = MASK.into();
            }
        }
        shown.resource_registry.entry("resources").or_insert_with(|| Object::new().into());
        shown
    }
}

fn check_section(name: &str, section: &Value) -> Option<Diagnostic> {
    let (fits, expected) = match name {
        "encrypted_param_names" => (
            section.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
            "a list of names",
        ),
        "event_sinks" => (section.is_array(), "a list"),
        _ if SECTIONS.contains(&name) => (section.is_object(), "a map"),
        _ => {
            let error = Diagnostic::error(format!("unknown environment section {}", quote(name)));
            return Some(error.offering(name, &SECTIONS));
        }
    };
    match section {
        _ if fits => None,
        Value::Null => Some(
            Diagnostic::error(format!("the environment section {name} is empty"))
                .with_help("remove it, or fill it in"),
        ),
        _ => Some(Diagnostic::error(format!("the environment section {name} must be {expected}"))),
    }
}
