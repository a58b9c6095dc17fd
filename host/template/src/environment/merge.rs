//! Combines several environments into one.

use std::collections::HashMap;

use cresset_contract::{Object, ValueType};
use serde_json::{Number, Value};

use super::Environment;
use crate::diagnostic::quote;
use crate::parameter::{Declaration, declared_anywhere, list_items};
use crate::{Diagnostic, Diagnostics, Library, Limits, Template, python, syntax};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    Overwrite,
    Merge,
    DeepMerge,
}

impl Strategy {
    fn named(strategies: &Object, key: &str) -> Option<Self> {
        match strategies.get(key)?.as_str()? {
            "overwrite" => Some(Self::Overwrite),
            "merge" => Some(Self::Merge),
            "deep_merge" => Some(Self::DeepMerge),
            _ => None,
        }
    }
}

impl Environment {
    /// Whether it gives a parameter a value, or a default in place of the template's.
    pub fn gives(&self, parameter: &str) -> bool {
        self.parameters.contains_key(parameter) || self.parameter_defaults.contains_key(parameter)
    }

    /// The environment of an API request.
    ///
    /// As in Heat, `environment` (an object, YAML text or null) counts only when no
    /// `environment_files` are named; those are read from the library and merged in
    /// order, by their merge strategies. The `parameters` then override all of them.
    pub fn for_request(
        environment: &Value,
        environment_files: &[String],
        parameters: Object,
        template: &Template,
        library: &Library,
    ) -> Result<Self, Diagnostics> {
        let mut merged = Self::default();
        match environment {
            _ if !environment_files.is_empty() => {
                merged = Merger::new(template, library).run(environment_files)?
            }
            Value::String(text) => {
                merged.overlay(Self::parse("environment", text, library.limits())?)
            }
            other => merged.overlay(Self::from_value(other.clone())?),
        }
        merged.parameters.extend(parameters);
        Ok(merged)
    }

    /// Lays a later environment over this one: its parameters replace those of the
    /// same name, and its registry is merged at every depth.
    pub fn overlay(&mut self, later: Self) {
        self.parameters.extend(later.parameters);
        self.parameter_defaults.extend(later.parameter_defaults);
        overlay_registry(&mut self.resource_registry, later.resource_registry);
        extend_distinct(&mut self.encrypted_param_names, later.encrypted_param_names);
        extend_distinct(&mut self.event_sinks, later.event_sinks);
    }

    /// The environment of an update that keeps what it does not mention: this one
    /// without the cleared parameters and those that the template no longer
    /// declares, under the later one.
    pub fn patched(mut self, later: Self, cleared: &[String], template: &Template) -> Self {
        let declared = &template.declarations().by_name;
        self.parameters
            .retain(|name, _| declared.contains_key(name.as_str()) && !cleared.contains(name));
        self.overlay(later);
        self
    }
}

fn extend_distinct<T: Into<Value> + Clone>(items: &mut Vec<T>, more: Vec<T>) {
    let mut seen = std::collections::HashSet::new();
    items.extend(more);
    items.retain(|item| seen.insert(python::identity(&item.clone().into())));
}

/// A null removes an earlier mapping, or with `*` all that start alike.
fn overlay_registry(registry: &mut Object, later: Object) {
    for (key, value) in later {
        match (value, key.strip_suffix('*')) {
            (Value::Null, Some(prefix)) => {
                registry.retain(|name, v| !(v.is_string() && name.starts_with(prefix)))
            }
            (Value::Null, None) => drop(registry.shift_remove(&key)),
            (Value::Object(inner), _) => {
                let slot = registry.entry(key).or_insert(Value::Null);
                let mut merged =
                    if let Value::Object(old) = slot.take() { old } else { Object::new() };
                overlay_registry(&mut merged, inner);
                *slot = merged.into();
            }
            (other, _) => drop(registry.insert(key, other)),
        }
    }
}

struct Merger<'a> {
    library: &'a Library,
    declared: HashMap<String, Declaration>,
    /// The first file that sets a parameter fixes its strategy.
    strategies: HashMap<String, Strategy>,
    /// The memory of the files so far, with their aliases written out.
    weight: usize,
}

impl<'a> Merger<'a> {
    fn new(template: &Template, library: &'a Library) -> Self {
        let declared = declared_anywhere(template, library);
        Self { library, declared, strategies: HashMap::new(), weight: 0 }
    }

    fn run(mut self, names: &[String]) -> Result<Environment, Diagnostics> {
        let (mut merged, mut errors) = (Environment::default(), Vec::new());
        let mut bytes = 0;
        for name in names {
            // A file may be named many times, so the limit is on their sum.
            bytes += self.library.file(name).map_or(0, str::len);
            syntax::check_size("the environment", bytes, self.library.limits())?;
            if let Err(found) = self.add(&mut merged, name) {
                errors.extend(found.0);
            }
            let most = self.library.limits().max_value_bytes;
            if self.weight > most {
                let message = format!("the environments hold more than the limit of {most} bytes");
                return Err(Diagnostic::over_limit(message, "max_value_bytes").into());
            }
        }
        if errors.is_empty() { Ok(merged) } else { Err(Diagnostics(errors)) }
    }

    fn add(&mut self, merged: &mut Environment, name: &str) -> Result<(), Diagnostics> {
        let mut later = Environment::parse(name, self.library.file(name)?, self.library.limits())?;
        self.weight += later.weight();
        let sections = [
            (&mut merged.parameters, std::mem::take(&mut later.parameters)),
            (&mut merged.parameter_defaults, std::mem::take(&mut later.parameter_defaults)),
        ];
        for (section, values) in sections {
            for (key, value) in values.into_iter().filter(|(_, value)| !value.is_null()) {
                let old = section.get_mut(&key).map(Value::take);
                let value = self
                    .combine(&key, old, value, &later.parameter_merge_strategies)
                    .map_err(|reason| {
                        Diagnostic::error(format!("{name}: parameter {}: {reason}", quote(&key)))
                    })?;
                section.insert(key, value);
            }
        }
        merged.overlay(later);
        Ok(())
    }

    fn combine(
        &mut self,
        key: &str,
        old: Option<Value>,
        new: Value,
        strategies: &Object,
    ) -> Result<Value, String> {
        let Some(declaration) = self.declared.get(key) else { return Ok(new) };
        let fixed = self.strategies.get(key).copied();
        let strategy = Strategy::named(strategies, key)
            .or(fixed)
            .or(Strategy::named(strategies, "default"))
            .unwrap_or(Strategy::Overwrite);
        if fixed.is_some_and(|fixed| fixed != strategy) {
            return Err("its merge strategy differs from that of an earlier file".to_owned());
        }
        self.strategies.insert(key.to_owned(), strategy);
        match old {
            Some(old) if strategy != Strategy::Overwrite => merge(
                old,
                new,
                declaration.value_type,
                strategy == Strategy::DeepMerge,
                self.library.limits(),
            ),
            _ => Ok(new),
        }
    }
}

fn merge(
    old: Value,
    new: Value,
    value_type: ValueType,
    deep: bool,
    limits: &Limits,
) -> Result<Value, String> {
    let json = |value: Value| match value {
        Value::String(text) if text.is_empty() => Ok(Object::new().into()),
        Value::String(text) => syntax::parse_json(&text, limits),
        other => Ok(other),
    };
    let merged = match (value_type, &old, &new) {
        (ValueType::Map, ..) => match (json(old)?, json(new)?) {
            (Value::Object(old), Value::Object(new)) => Some(merge_maps(old, new, deep).into()),
            (old, new) => (!python::truthy(&old)).then_some(new),
        },
        (ValueType::List, ..) => {
            list_items(&old).zip(list_items(&new)).map(|(old, new)| append(old, new))
        }
        (ValueType::String, Value::String(_), Value::String(_)) => Some(append(old, new)),
        (ValueType::Number, ..) => {
            python::to_number(&old).zip(python::to_number(&new)).and_then(sum)
        }
        _ => None,
    };
    merged.ok_or_else(|| "these values cannot be merged; use the strategy overwrite".to_owned())
}

fn sum((a, b): (Number, Number)) -> Option<Value> {
    match a.as_i128().zip(b.as_i128()) {
        Some((a, b)) => Number::from_i128(a + b),
        None => Number::from_f64(a.as_f64()? + b.as_f64()?),
    }
    .map(Value::from)
}

fn merge_maps(mut old: Object, new: Object, deep: bool) -> Object {
    if old.is_empty() {
        return new;
    }
    for (key, value) in new.into_iter().filter(|(_, value)| !value.is_null()) {
        let slot = old.entry(key).or_insert(Value::Null);
        *slot = if deep { append(slot.take(), value) } else { value };
    }
    old
}

/// Strings and lists grow, maps merge, and anything else is replaced.
fn append(old: Value, new: Value) -> Value {
    match (old, new) {
        (Value::String(old), Value::String(new)) => (old + &new).into(),
        (Value::Array(old), Value::Array(new)) => old.into_iter().chain(new).collect(),
        (Value::Object(old), Value::Object(new)) => merge_maps(old, new, true).into(),
        (_, new) => new,
    }
}
