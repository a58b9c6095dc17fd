//! Resolves resource types, and lets a nested template stand as one.

use std::collections::HashMap;
use std::sync::Arc;

use cresset_contract::{Attribute, Object, Property, Rule, SupportStatus, TypeManifest, ValueType};
use serde_json::Value;

use super::{Blueprint, ResourceDef};
use crate::constraint::Custom;
use crate::diagnostic::quote;
use crate::environment::{Registry, Resolution};
use crate::{Catalog, Diagnostic, Environment, Implementation, Template, Version, python};

/// What a type name comes to.
#[derive(Clone)]
pub(super) struct Type {
    pub implementation: Implementation,
    pub schema: Arc<TypeManifest>,
    pub registry_key: Option<Box<str>>,
    /// What to say wherever the name is used.
    pub remark: Option<Diagnostic>,
}

impl Type {
    /// A type that accepts anything, so that one error does not cause others.
    pub fn unknown(name: &str, remark: Option<Diagnostic>) -> Self {
        let schema = TypeManifest {
            name: name.to_owned(),
            open_properties: true,
            open_attributes: true,
            snapshot_policy: true,
            ..TypeManifest::default()
        };
        let implementation = Implementation::Plugin(name.to_owned());
        Self { implementation, schema: Arc::new(schema), registry_key: None, remark }
    }
}

pub(super) struct TypeResolver<'a> {
    blueprint: &'a Blueprint,
    catalog: &'a dyn Catalog,
    pub registry: Registry<'a>,
    known: HashMap<String, Type>,
    /// What is wrong inside the nested templates' own files.
    pub findings: Vec<Diagnostic>,
}

impl<'a> TypeResolver<'a> {
    pub fn new(blueprint: &'a Blueprint, catalog: &'a dyn Catalog) -> Self {
        let registry = Registry::new(&blueprint.environment().resource_registry);
        Self { blueprint, catalog, registry, known: HashMap::new(), findings: Vec::new() }
    }

    pub fn resolve(&mut self, type_name: &str, resource: &str) -> Type {
        let shared = self.registry.own_entry(resource).is_none();
        if let Some(found) = self.known.get(type_name).filter(|_| shared) {
            return found.clone();
        }
        let found = match self.registry.resolve(type_name, resource, self.catalog) {
            Ok(Resolution::Plugin { manifest, retired }) => Type {
                implementation: Implementation::Plugin(manifest.name.clone()),
                remark: support_warning(type_name, &manifest, retired),
                schema: manifest,
                registry_key: None,
            },
            Ok(Resolution::Template { file, key }) => self.nested(type_name, file, key),
            Err(error) => Type::unknown(type_name, Some(error)),
        };
        if shared {
            self.known.insert(type_name.to_owned(), found.clone());
        }
        found
    }

    fn nested(&mut self, type_name: &str, file: String, key: Option<String>) -> Type {
        let template = match self.blueprint.library().template(&file) {
            Ok(template) => template,
            Err(errors) => {
                let (inside, missing): (Vec<_>, Vec<_>) =
                    errors.0.into_iter().partition(|e| e.location.is_some());
                self.findings.extend(inside);
                return Type::unknown(type_name, missing.into_iter().next());
            }
        };
        self.findings
            .extend(template.declarations().findings.iter().filter(|f| f.is_error()).cloned());
        self.check_output_keys(&template);
        let defaults = &self.blueprint.environment().parameter_defaults;
        let schema = manifest(&file, &template, defaults);
        let general = self.registry.general_template(type_name).filter(|other| *other != file);
        let facade = match general.and_then(|it| self.blueprint.library().template(it).ok()) {
            Some(general) => Some(Arc::new(manifest(type_name, &general, defaults))),
            None => self.catalog.lookup(type_name),
        };
        let needs_outputs = !self.blueprint.inputs.is_plugins;
        let remark = facade.and_then(|it| check_facade(&it, &schema, needs_outputs).err());
        let registry_key = key.map(String::into_boxed_str);
        Type {
            implementation: Implementation::Template(file),
            schema: Arc::new(schema),
            registry_key,
            remark,
        }
    }

    /// Heat ignores an output's unknown keys in a root template, but not in a nested one.
    fn check_output_keys(&mut self, template: &Template) {
        let version = template.version();
        let keys = version.output_keys();
        for output in template.section(version.words().outputs).iter().filter(|_| version.is_hot())
        {
            for field in output.value.entries().iter().filter(|field| !keys.contains(&&*field.key))
            {
                let error = version.unknown_key("key", &field.key, Version::output_keys);
                super::sections::add(
                    &mut self.findings,
                    template.place(field.span, error.about("output", &output.key)),
                );
            }
        }
    }
}

fn support_warning(type_name: &str, manifest: &TypeManifest, retired: bool) -> Option<Diagnostic> {
    let status = match manifest.support.status {
        _ if retired => "retired: it is accepted, and creates nothing",
        SupportStatus::Supported => return None,
        SupportStatus::Deprecated | SupportStatus::Hidden => "deprecated",
        SupportStatus::Unsupported => "unsupported",
    };
    let mut warning = Diagnostic::warning(format!("the type {} is {status}", quote(type_name)));
    warning.help = manifest.support.message.clone();
    Some(warning)
}

/// A template's parameters as properties, and its outputs as attributes. The defaults
/// are left to the child stack, and so are the checks against the cloud.
fn manifest(name: &str, template: &Template, defaults: &Object) -> TypeManifest {
    let words = template.version().words();
    let mut manifest =
        TypeManifest { name: name.to_owned(), open_attributes: true, ..TypeManifest::default() };
    manifest.description = template.description();
    for (name, declaration) in &template.declarations().by_name {
        let mut constraints = declaration.constraints.clone();
        constraints.retain(|constraint| match &constraint.rule {
            Rule::CustomConstraint(name) => matches!(Custom::find(name), Some(Custom::Pure { .. })),
            _ => true,
        });
        let property = Property {
            value_type: declaration.value_type,
            description: declaration.description.clone().unwrap_or_default(),
            required: declaration.default.is_none()
                && defaults.get(&**name).is_none_or(Value::is_null),
            constraints,
            update_allowed: true,
            sensitive: declaration.hidden,
            ..Property::default()
        };
        manifest.properties.insert(name.to_string(), property);
    }
    for output in template.section(words.outputs) {
        let description = output.value.get(words.description).and_then(|node| node.text());
        let attribute = Attribute {
            description: description.unwrap_or_default().to_owned(),
            ..Attribute::default()
        };
        manifest.attributes.insert(output.key.to_string(), attribute);
    }
    manifest
}

/// A template that takes the place of an installed type, or of another template, must be usable
/// wherever that is.
fn check_facade(
    facade: &TypeManifest,
    provider: &TypeManifest,
    needs_outputs: bool,
) -> Result<(), Diagnostic> {
    let refusal = |problem: String| {
        let (provider, facade) = (quote(&provider.name), &facade.name);
        Diagnostic::error(format!("{provider} cannot stand for {facade}: {problem}"))
    };
    let lack = |(ours, heats): (&str, &str), name: &str| {
        let sentence = format!("{heats} {name} for facade {} missing in provider", facade.name);
        refusal(format!("it lacks the {ours} {}", quote(name))).quoted_in(Some(&sentence))
    };
    for (name, property) in &facade.properties {
        let expected = match property.value_type {
            ValueType::Integer => ValueType::Number,
            other => other,
        };
        match provider.properties.get(name) {
            None if property.required => {
                return Err(lack(("parameter", "Required property"), name));
            }
            Some(given) if given.value_type != expected && expected != ValueType::Any => {
                return Err(refusal(format!("its parameter {} has another type", quote(name))));
            }
            _ => {}
        }
    }
    let mut required = provider.properties.iter().filter(|(_, property)| property.required);
    if let Some((name, _)) = required.find(|(name, _)| !facade.properties.contains_key(*name)) {
        let problem = format!("it requires {}, which is not a property of that type", quote(name));
        return Err(refusal(problem));
    }
    let mut outputs = facade.attributes.keys().filter(|name| needs_outputs && *name != "show");
    let missing = outputs.find(|name| !provider.attributes.contains_key(*name));
    missing.map_or(Ok(()), |name| Err(lack(("output", "Attribute"), name)))
}

impl Blueprint {
    /// The environment of a resource's child stack. The registry and
    /// `parameter_defaults` are carried down, with the per-resource entries narrowed
    /// to those below this resource, and without the entry that led here.
    ///
    /// For a nested template, `parameters` are the resource's properties.
    pub fn child_environment(&self, resource: &ResourceDef, mut parameters: Object) -> Environment {
        if let Implementation::Template(_) = resource.implementation {
            for (name, value) in &mut parameters {
                let is_list = resource
                    .schema
                    .properties
                    .get(name)
                    .is_some_and(|p| p.value_type == ValueType::List);
                if let Some(items) = value.as_array().filter(|_| is_list) {
                    *value = join(items).into();
                }
            }
        }
        let parent = self.environment();
        let registry = Registry::new(&parent.resource_registry);
        Environment {
            parameters,
            parameter_defaults: parent.parameter_defaults.clone(),
            resource_registry: registry.for_child(&resource.name, resource.registry_key.as_deref()),
            event_sinks: parent.event_sinks.clone(),
            ..Environment::default()
        }
    }
}

/// A list as the text of a parameter. Maps take the form that `Fn::MemberListToMap` reads.
fn join(items: &[Value]) -> String {
    let mut parts = Vec::new();
    for (index, item) in items.iter().enumerate() {
        match item {
            Value::Object(map) => {
                parts.extend(
                    map.iter().map(|(key, value)| {
                        format!(".member.{index}.{key}={}", python::text(value))
                    }),
                );
            }
            Value::Null => parts.push(String::new()),
            other => parts.push(python::text(other)),
        }
    }
    parts.join(",")
}
