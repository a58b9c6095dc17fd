//! Checks properties against their schema, and converts them as Heat does.

use std::collections::BTreeSet;

use cresset_contract::{Object, Properties, Property, SupportStatus, ValueType};
use serde_json::{Number, Value};

use crate::constraint::Subject;
use crate::diagnostic::{MAX_DIAGNOSTICS, quote, shorten};
use crate::eval::Marks;
use crate::parameter::list_items;
use crate::value::{child_pointer, kind, pointer_keys, show};
use crate::{CloudCheck, Diagnostic, Limits, python};

/// Fills in each missing value that has a default, at any depth.
pub fn apply_defaults(schema: &Properties, values: &mut Object) {
    for (name, property) in schema {
        if let Some(default) = &property.default
            && values.get(name).is_none_or(Value::is_null)
        {
            values.insert(name.clone(), default.clone());
        }
        if let Some(value) = values.get_mut(name) {
            apply_inner_defaults(property, value);
        }
    }
}

fn apply_inner_defaults(property: &Property, value: &mut Value) {
    match (value, &property.properties, &property.items) {
        (Value::Object(map), Some(schema), _) => apply_defaults(schema, map),
        (Value::Array(items), _, Some(schema)) => {
            items.iter_mut().for_each(|item| apply_inner_defaults(schema, item));
        }
        _ => {}
    }
}

/// What a schema is the schema of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Plugin,
    /// The parameters of a nested template, which also take lists and JSON as text.
    Template,
    /// A resource that exists already, and so needs none of its properties.
    External,
}

/// One pass over one map of properties.
pub(crate) struct Checker<'a> {
    limits: &'a Limits,
    target: Target,
    unknown: BTreeSet<String>,
    pub sensitive: BTreeSet<String>,
    pub cloud_checks: Vec<CloudCheck>,
    /// Each with the pointer of the value that it is about.
    pub findings: Vec<(String, Diagnostic)>,
}

impl<'a> Checker<'a> {
    pub fn new(marks: &Marks, target: Target, limits: &'a Limits) -> Self {
        Self {
            limits,
            target,
            unknown: marks.unknown.iter().cloned().collect(),
            sensitive: marks.sensitive.iter().cloned().collect(),
            cloud_checks: Vec::new(),
            findings: Vec::new(),
        }
    }

    fn report(&mut self, pointer: &str, finding: Diagnostic) {
        if self.findings.len() < MAX_DIAGNOSTICS {
            self.findings
                .push((self.secret_around(pointer).unwrap_or(pointer).to_owned(), finding));
        }
    }

    /// The secret value that a pointer leads into. The rest of it is keys, which are secret too.
    fn secret_around<'p>(&self, pointer: &'p str) -> Option<&'p str> {
        let mut above = pointer.match_indices('/').map(|(at, _)| &pointer[..at]);
        above.find(|up| self.sensitive.contains(*up))
    }

    /// A property's name for a message. The keys of a sensitive map are not shown.
    fn name(&self, pointer: &str) -> String {
        let hidden = self.secret_around(pointer);
        if hidden == Some("") {
            return "inside a hidden value".to_owned();
        }
        let keys: Vec<_> = pointer_keys(hidden.unwrap_or(pointer)).collect();
        let inside = if hidden.is_some() { "inside " } else { "" };
        format!("{inside}{}", quote(&keys.join(".")))
    }

    fn refuse(&mut self, pointer: &str, mut error: Diagnostic) {
        error.message = format!("property {}: {}", self.name(pointer), error.message);
        self.report(pointer, error);
    }

    /// `open` accepts keys beyond the schema.
    pub fn check_map(
        &mut self,
        schema: &Properties,
        open: bool,
        values: &mut Object,
        pointer: &str,
    ) {
        let strays: Vec<_> =
            values.keys().filter(|key| !open && !schema.contains_key(*key)).collect();
        for key in strays.iter().take(MAX_DIAGNOSTICS) {
            let pointer = child_pointer(pointer, key);
            let error = Diagnostic::error(format!("unknown property {}", self.name(&pointer)));
            self.report(&pointer, error.suggesting(key, schema.keys()));
        }
        // A misspelt name is one mistake, not two.
        let meant: Vec<_> = strays
            .iter()
            .take(20)
            .filter_map(|key| crate::diagnostic::closest(key, schema.keys()))
            .collect();
        for (name, property) in schema {
            let required = property.required && self.target != Target::External;
            if values.contains_key(name) || property.default.is_some() {
                self.check_entry(name, property, values, &child_pointer(pointer, name));
            } else if required && !meant.contains(&name) {
                let name = self.name(&child_pointer(pointer, name));
                self.report(
                    pointer,
                    Diagnostic::error(format!("the required property {name} is missing")),
                );
            }
        }
    }

    fn check_entry(&mut self, name: &str, property: &Property, values: &mut Object, pointer: &str) {
        let written = values.contains_key(name);
        if written {
            self.check_support(property, pointer);
        }
        let value = values.entry(name).or_insert(Value::Null);
        let absent = value.is_null() && !self.unknown.contains(pointer);
        let needed = property.default.is_some() || property.required;
        if !absent || needed || self.target == Target::Template {
            return self.check_value(property, value, pointer);
        }
        // A plugin can tell a null string from a missing one, as Heat's can: it may mean "none".
        if property.value_type != ValueType::String || pointer.matches('/').count() > 1 {
            values.shift_remove(name);
        }
    }

    fn check_support(&mut self, property: &Property, pointer: &str) {
        let status = match property.support.status {
            _ if property.unimplemented => {
                let message = format!("the property {} is not implemented", self.name(pointer));
                return self.report(pointer, Diagnostic::error(message));
            }
            SupportStatus::Supported => return,
            SupportStatus::Deprecated | SupportStatus::Hidden => "deprecated",
            SupportStatus::Unsupported => "unsupported",
        };
        let mut warning =
            Diagnostic::warning(format!("the property {} is {status}", self.name(pointer)));
        warning.help = property.support.message.clone();
        self.report(pointer, warning);
    }

    fn check_value(&mut self, property: &Property, value: &mut Value, pointer: &str) {
        if property.sensitive {
            self.sensitive.insert(pointer.to_owned());
        }
        if self.unknown.contains(pointer) {
            return;
        }
        if value.is_null() {
            *value = property.default.clone().unwrap_or_else(|| empty(property.value_type));
        }
        let secret =
            has_mark_above(&self.sensitive, pointer) || has_mark_below(&self.sensitive, pointer);
        if let Err(error) = self.convert(property.value_type, value, secret) {
            return self.refuse(pointer, error);
        }
        match (&mut *value, &property.properties, &property.items) {
            (Value::Object(map), Some(schema), _) => self.check_map(schema, false, map, pointer),
            (Value::Array(items), _, Some(schema)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.check_value(schema, item, &format!("{pointer}/{index}"));
                }
            }
            _ => {}
        }
        if !property.constraints.is_empty() && !has_mark_below(&self.unknown, pointer) {
            let secret = secret || has_mark_below(&self.sensitive, pointer);
            let subject =
                Subject { value, value_type: property.value_type, secret, limits: self.limits };
            for constraint in &property.constraints {
                match subject.check(constraint) {
                    Ok(()) => self.cloud_checks.extend(subject.cloud_checks(constraint, pointer)),
                    Err(error) => return self.refuse(pointer, error),
                }
            }
        }
    }

    fn convert(
        &self,
        value_type: ValueType,
        value: &mut Value,
        secret: bool,
    ) -> Result<(), Diagnostic> {
        let nested = self.target == Target::Template;
        let (converted, expected) = match (value_type, &*value) {
            (ValueType::List, Value::Array(items)) if nested => return check_joinable(items),
            (ValueType::Any, _)
            | (ValueType::String, Value::String(_))
            | (ValueType::Boolean, Value::Bool(_))
            | (ValueType::List, Value::Array(_))
            | (ValueType::Map, Value::Object(_)) => return Ok(()),
            (ValueType::Map, Value::String(_) | Value::Array(_)) if nested => return Ok(()),
            (ValueType::String, other) => {
                let whole = python::numeric(other).is_some_and(|number| !number.is_f64());
                (whole.then(|| python::text(other).into()), "a string")
            }
            (ValueType::Integer, other) => {
                (python::to_int(other).and_then(Number::from_i128).map(Value::from), "an integer")
            }
            (ValueType::Number, other) => (python::to_number(other).map(Value::from), "a number"),
            (ValueType::Boolean, other) => (
                other.as_str().and_then(|text| text.to_lowercase().parse().ok()).map(Value::Bool),
                "true or false",
            ),
            (ValueType::List, other) => (list_items(other).filter(|_| nested), "a list"),
            (ValueType::Map, _) => (None, "a map"),
        };
        *value = converted.ok_or_else(|| {
            let scalar = !secret && !value.is_array() && !value.is_object();
            let found = if scalar { show(value, false) } else { kind(value).to_owned() };
            let mut error = Diagnostic::error(format!("expected {expected}, but found {found}"));
            if scalar && value_type == ValueType::Integer {
                let cause = format!("Value '{}' is not an integer", shorten(&python::text(value)));
                error.in_heat.get_or_insert_default().cause = Some(cause);
            }
            match value_type == ValueType::String && value.is_number() {
                true => error.with_help("put quotes around it"),
                false => error,
            }
        })?;
        Ok(())
    }
}

/// A list reaches a nested template as comma-separated text.
fn check_joinable(items: &[Value]) -> Result<(), Diagnostic> {
    let of_maps = items.first().is_some_and(Value::is_object);
    let fits =
        |item: &&Value| item.is_null() || if of_maps { item.is_object() } else { item.is_string() };
    match items.iter().find(|item| !fits(item)) {
        Some(item) => Err(Diagnostic::error(format!(
            "a comma_delimited_list holds strings, not {}",
            kind(item)
        ))),
        None => Ok(()),
    }
}

/// What Heat takes a null for, where a value is needed.
fn empty(value_type: ValueType) -> Value {
    match value_type {
        ValueType::String => "".into(),
        ValueType::Integer | ValueType::Number => 0.into(),
        ValueType::Boolean => false.into(),
        ValueType::List => Value::Array(Vec::new()),
        ValueType::Map => Object::new().into(),
        ValueType::Any => Value::Null,
    }
}

/// Whether the pointer itself, or an ancestor, is marked.
fn has_mark_above(marks: &BTreeSet<String>, pointer: &str) -> bool {
    marks.contains(pointer)
        || pointer.match_indices('/').any(|(at, _)| marks.contains(&pointer[..at]))
}

fn has_mark_below(marks: &BTreeSet<String>, pointer: &str) -> bool {
    // '0' is the character after '/'.
    !marks.is_empty() && marks.range(format!("{pointer}/")..format!("{pointer}0")).next().is_some()
}
