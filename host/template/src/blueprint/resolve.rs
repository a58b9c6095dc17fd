//! Computes the values of resources and outputs.

use cresset_contract::{Object, Properties};
use serde_json::Value;

use super::{Blueprint, OutputDef, ResourceDef};
use crate::eval::{Evaluator, Lookup, Partial, Scope};
use crate::function::Grammar;
use crate::property::{Checker, Target};
use crate::value::{kind, pointer_keys};
use crate::{CloudCheck, Diagnostic, Diagnostics, Implementation};

/// A resource's properties, metadata or update policy.
#[derive(Debug, Clone, Default)]
pub struct Resolved {
    /// The values, with null for each unknown one. An optional property that is
    /// absent or null, and has no default, is left out; but a top-level string
    /// that is written as null stays null.
    pub values: Object,
    /// JSON pointers of the values that are not known yet.
    pub unknown: Vec<String>,
    /// JSON pointers of the values that are built from a hidden parameter or a
    /// sensitive lookup, or that the schema marks.
    pub sensitive: Vec<String>,
    /// The pointer of each value that is exactly a sibling's reference, and its name.
    pub references: Vec<(String, String)>,
    /// What the cloud must confirm about the known values.
    pub cloud_checks: Vec<CloudCheck>,
    /// What is accepted but unwise.
    pub warnings: Vec<Diagnostic>,
}

/// The schema that a map must meet.
struct Expected<'a> {
    schema: &'a Properties,
    open: bool,
    target: Target,
}

impl Blueprint {
    /// Computes a resource's properties, checks and converts them by its schema, and
    /// applies defaults. Unknown values pass, so with nothing known this is the
    /// validation before anything is made.
    pub fn properties(
        &self,
        resource: &ResourceDef,
        scope: &dyn Scope,
    ) -> Result<Resolved, Diagnostics> {
        let target = match resource.implementation {
            _ if resource.external => Target::External,
            Implementation::Plugin(_) => Target::Plugin,
            Implementation::Template(_) => Target::Template,
        };
        let schema = &resource.schema.properties;
        let expected = Expected { schema, open: resource.schema.open_properties, target };
        let mut resolved =
            self.resolve(resource, self.template().version().words().properties, scope, &expected)?;
        // Heat lends a resource's own description to the object that it makes.
        if let Some(text) = resource
            .description
            .as_deref()
            .filter(|text| !text.is_empty() && target == Target::Plugin)
            && schema.get("description").is_some_and(|property| property.update_allowed)
        {
            resolved.values.entry("description").or_insert_with(|| text.into());
        }
        Ok(resolved)
    }

    /// Computes a resource's metadata.
    pub fn metadata(
        &self,
        resource: &ResourceDef,
        scope: &dyn Scope,
    ) -> Result<Resolved, Diagnostics> {
        let expected = Expected { schema: &Properties::new(), open: true, target: Target::Plugin };
        self.resolve(resource, self.template().version().words().metadata, scope, &expected)
    }

    /// Computes a resource's update policy, and checks it by its type's schema.
    pub fn update_policy(
        &self,
        resource: &ResourceDef,
        scope: &dyn Scope,
    ) -> Result<Resolved, Diagnostics> {
        let schema = &resource.schema.update_policy;
        let expected =
            Expected { schema, open: resource.schema.open_properties, target: Target::Plugin };
        self.resolve(resource, self.template().version().words().update_policy, scope, &expected)
    }

    fn resolve(
        &self,
        resource: &ResourceDef,
        key: &str,
        scope: &dyn Scope,
        expected: &Expected<'_>,
    ) -> Result<Resolved, Diagnostics> {
        let (Partial { value, mut marks }, mut findings) =
            self.evaluate_field(resource, key, scope);
        if key == self.template().version().words().properties {
            let places = self.inputs.sensitive_properties.iter();
            marks.sensitive.extend(places.filter(|it| value.pointer(it).is_some()).cloned());
        }
        let mut values = if let Value::Object(map) = value { map } else { Object::new() };
        let mut checker = Checker::new(&marks, expected.target, self.limits());
        if !marks.unknown.iter().any(String::is_empty) {
            checker.check_map(expected.schema, expected.open, &mut values, "");
        }
        if resource.is_placeholder() && !findings.is_empty() {
            (values, marks) = Default::default();
            findings = findings.into_iter().map(Diagnostic::into_warning).collect();
        }
        findings.extend(
            checker
                .findings
                .into_iter()
                .map(|(pointer, found)| self.in_field(resource, key, &pointer, found)),
        );
        if findings.iter().any(Diagnostic::is_error) {
            return Err(Diagnostics(findings));
        }
        Ok(Resolved {
            values,
            unknown: marks.unknown,
            sensitive: checker.sensitive.into_iter().collect(),
            references: marks.references,
            cloud_checks: checker.cloud_checks,
            warnings: findings,
        })
    }

    fn evaluate_field(
        &self,
        resource: &ResourceDef,
        key: &str,
        scope: &dyn Scope,
    ) -> (Partial, Vec<Diagnostic>) {
        let version = self.template().version();
        let Some(field) =
            resource.entry.value.entry(key).filter(|field| field.value.map().is_some())
        else {
            return Default::default();
        };
        let mut evaluator = Evaluator::new(self, scope);
        let result = evaluator.evaluate(&field.value);
        let misplaced = if key != version.words().metadata
            && !Grammar::for_values(version).is_plain_map(&field.value)
        {
            Some(Diagnostic::error(format!(
                "{key} must be written as a map, and not be the result of a function"
            )))
        } else if !result.value.is_object() && crate::python::truthy(&result.value) {
            Some(Diagnostic::error(format!("{key} must be a map, not {}", kind(&result.value))))
        } else {
            None
        };
        let result = if misplaced.is_some() { Partial::unknown() } else { result };
        let errors = evaluator
            .errors
            .into_iter()
            .chain(misplaced.map(|error| self.template().place(field.span, error)));
        let described = errors.map(|mut error| {
            let written =
                |entry: &&crate::syntax::Entry| self.template().covers(entry.value.span, &error);
            let property = field.value.entries().iter().find(written).map(|entry| &*entry.key);
            error.path = Some(self.path(resource, key, property.map(str::to_owned)));
            error.about("resource", &resource.name)
        });
        (result, described.collect())
    }

    /// An output's value, or `None` if it is not known yet.
    pub fn output(
        &self,
        output: &OutputDef,
        scope: &dyn Scope,
    ) -> Result<Option<Value>, Diagnostics> {
        let result = self.evaluate_output(output, scope)?;
        Ok(result.is_known().then_some(result.value))
    }

    /// An output as a parent stack sees it: with whether it is sensitive, and a
    /// failure as one sentence with no place.
    pub fn output_lookup(&self, output: &OutputDef, scope: &dyn Scope) -> Lookup {
        match self.evaluate_output(output, scope) {
            Ok(result) if result.is_known() => {
                Lookup::Known { sensitive: result.is_sensitive(), value: result.value }
            }
            Ok(_) => Lookup::Unknown,
            Err(errors) => {
                Lookup::Failed(errors.0.into_iter().next().map(|e| e.message).unwrap_or_default())
            }
        }
    }

    fn evaluate_output(
        &self,
        output: &OutputDef,
        scope: &dyn Scope,
    ) -> Result<Partial, Diagnostics> {
        let mut evaluator = Evaluator::new(self, scope);
        let result = match output.enabled {
            Some(true) => evaluator.evaluate(&output.value),
            Some(false) => Partial::default(),
            None => Partial::unknown(),
        };
        if evaluator.errors.is_empty() { Ok(result) } else { Err(Diagnostics(evaluator.errors)) }
    }

    /// Places a diagnostic at a resource, or at a JSON pointer into its properties,
    /// and makes its message name the resource.
    pub fn at(
        &self,
        resource: &ResourceDef,
        pointer: Option<&str>,
        diagnostic: Diagnostic,
    ) -> Diagnostic {
        match pointer {
            Some(pointer) => self.in_field(
                resource,
                self.template().version().words().properties,
                pointer,
                diagnostic,
            ),
            None => self
                .template()
                .place(resource.entry.span, diagnostic.about("resource", &resource.name)),
        }
    }

    fn in_field(
        &self,
        resource: &ResourceDef,
        key: &str,
        pointer: &str,
        mut diagnostic: Diagnostic,
    ) -> Diagnostic {
        let field = resource.entry.value.entry(key);
        let span = field
            .map_or(resource.entry.span, |field| field.value.locate(pointer).unwrap_or(field.span));
        diagnostic.path = Some(self.path(resource, key, pointer_keys(pointer).next()));
        if key != self.template().version().words().properties {
            diagnostic.message = format!("{key}: {}", diagnostic.message);
        }
        self.template().place(span, diagnostic.about("resource", &resource.name))
    }

    fn path(&self, resource: &ResourceDef, key: &str, property: Option<String>) -> String {
        let section = self.template().version().words().resources;
        let property = property.map(|name| format!(".{name}")).unwrap_or_default();
        format!("{section}.{}.{key}{property}", resource.name)
    }
}
