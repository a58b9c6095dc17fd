//! Checks a value against the constraints of a parameter or property.

mod calendar;
mod custom;
pub(crate) mod pattern;

use std::cmp::Ordering;

use cresset_contract::{Constraint, Rule, ValueType};
use serde_json::{Number, Value};

pub(crate) use custom::Custom;
pub use custom::{own_constraints, unknown_constraint};

use crate::diagnostic::{quote, shorten};
use crate::value::{kind, show};
use crate::{Diagnostic, Limits, python};

/// A custom constraint that only the cloud can check.
#[derive(Debug, Clone, PartialEq)]
pub struct CloudCheck {
    /// Its name, such as `nova.flavor`.
    pub constraint: String,
    /// The value to check. Each item of a list has a check of its own.
    pub value: Value,
    /// Where the value is: in the properties, or `/NAME` for a parameter.
    pub pointer: String,
    /// The author's words for a value that fails.
    pub description: Option<String>,
}

/// A value to be checked.
pub(crate) struct Subject<'a> {
    pub value: &'a Value,
    pub value_type: ValueType,
    /// No message may quote it.
    pub secret: bool,
    pub limits: &'a Limits,
}

impl Subject<'_> {
    /// Checks all that needs no cloud.
    pub fn check(&self, constraint: &Constraint) -> Result<(), Diagnostic> {
        let outcome = match &constraint.rule {
            Rule::Range { min, max } => self.range(min.as_ref(), max.as_ref()),
            Rule::Length { min, max } => self.length(*min, *max),
            Rule::Modulo { step, offset } => self.modulo(step, offset),
            Rule::AllowedValues(allowed) => self.allowed(allowed),
            Rule::AllowedPattern(pattern) => self.pattern(pattern),
            Rule::CustomConstraint(name) => self.custom(name),
        };
        outcome.map_err(|error| match constraint.description.as_deref().map(str::trim) {
            Some("") | None => error,
            Some(words) => error.with_help(words),
        })
    }

    /// What is left for the cloud to check. An empty string names no object.
    pub fn cloud_checks(&self, constraint: &Constraint, pointer: &str) -> Vec<CloudCheck> {
        let Rule::CustomConstraint(name) = &constraint.rule else { return Vec::new() };
        let items = self.value.as_array().map_or(std::slice::from_ref(self.value), Vec::as_slice);
        let check = |value: &Value| CloudCheck {
            constraint: name.clone(),
            value: value.clone(),
            pointer: pointer.to_owned(),
            description: constraint.description.clone(),
        };
        match Custom::find(name) {
            Some(Custom::Cloud) => {
                items.iter().filter(|v| !v.is_null() && *v != "").map(check).collect()
            }
            _ => Vec::new(),
        }
    }

    fn require(&self, holds: bool, complaint: impl FnOnce() -> String) -> Result<(), Diagnostic> {
        if holds { Ok(()) } else { Err(self.refuse(&complaint())) }
    }

    fn refuse(&self, complaint: &str) -> Diagnostic {
        Diagnostic::error(format!("{} {complaint}", show(self.value, self.secret)))
    }

    fn number(&self) -> Result<Number, Diagnostic> {
        python::to_number(self.value).ok_or_else(|| self.refuse("is not a number"))
    }

    fn range(&self, min: Option<&Number>, max: Option<&Number>) -> Result<(), Diagnostic> {
        let number = self.number()?;
        let past = |bound: Option<&Number>, side| {
            bound.is_some_and(|b| python::compare(&number, b) == Some(side))
        };
        let inside = !past(min, Ordering::Less) && !past(max, Ordering::Greater);
        self.require(inside, || {
            format!("is out of range: it must be {}", describe_bounds(min, max))
        })
    }

    fn length(&self, min: Option<u64>, max: Option<u64>) -> Result<(), Diagnostic> {
        let length = match self.value {
            Value::String(text) => text.chars().count(),
            Value::Array(items) => items.len(),
            Value::Object(map) => map.len(),
            other => return Err(self.refuse(&format!("is {}, which has no length", kind(other)))),
        } as u64;
        let inside = min.is_none_or(|min| length >= min) && max.is_none_or(|max| length <= max);
        self.require(inside, || {
            format!("has the wrong length: it must be {}", describe_bounds(min, max))
        })
    }

    /// The remainder takes the sign of the step, as in Python.
    fn modulo(&self, step: &Number, offset: &Number) -> Result<(), Diagnostic> {
        let whole =
            |n: &Number| n.as_i128().or(n.as_f64().filter(|f| f.fract() == 0.0).map(|f| f as i128));
        let distance =
            whole(&self.number()?).zip(whole(offset)).and_then(|(a, b)| a.checked_sub(b));
        let fits = distance.zip(whole(step)).and_then(|(a, step)| a.checked_rem(step)) == Some(0);
        self.require(fits, || format!("is not {offset} more than a multiple of {step}"))
    }

    /// Both sides are converted to the declared type, except for a list's items.
    fn allowed(&self, allowed: &[Value]) -> Result<(), Diagnostic> {
        let holds =
            |choices: &[Value], value: &Value| choices.iter().any(|one| python::equal(one, value));
        let listed = || shorten(&Value::from(allowed).to_string());
        let fits = match self.value {
            Value::Array(items) => {
                let choices: std::collections::HashSet<_> =
                    allowed.iter().map(python::identity).collect();
                items.iter().all(|item| choices.contains(&python::identity(item)))
            }
            value => {
                let choices: Option<Vec<_>> =
                    allowed.iter().map(|v| convert(v, self.value_type)).collect();
                let choices = choices.ok_or_else(|| {
                    Diagnostic::error(format!(
                        "the allowed values {} are not all of the declared type",
                        listed()
                    ))
                })?;
                convert(value, self.value_type).is_some_and(|value| holds(&choices, &value))
            }
        };
        self.require(fits, || format!("is not one of {}", listed())).map_err(|error| {
            match self.value.as_str().filter(|_| !self.secret) {
                Some(word) => error.suggesting(word, allowed.iter().filter_map(Value::as_str)),
                None => error,
            }
        })
    }

    fn pattern(&self, pattern: &str) -> Result<(), Diagnostic> {
        let text = self.value.as_str().ok_or_else(|| self.refuse("is not a string"))?;
        let fits = pattern::matches_whole(pattern, text, self.limits)?;
        self.require(fits, || format!("does not match the pattern {}", quote(pattern)))
    }

    fn custom(&self, name: &str) -> Result<(), Diagnostic> {
        match Custom::find(name).ok_or_else(|| unknown_constraint(name, &[]))? {
            Custom::Cloud => Ok(()),
            Custom::Pure { accepts, expected } => {
                self.require(accepts(self.value), || format!("is not {expected}"))
            }
        }
    }
}

/// A minimum and a maximum in words, such as `at least 1`.
pub fn describe_bounds<T: std::fmt::Display>(min: Option<T>, max: Option<T>) -> String {
    match (min, max) {
        (Some(min), Some(max)) => format!("from {min} to {max}"),
        (Some(min), None) => format!("at least {min}"),
        (None, Some(max)) => format!("at most {max}"),
        (None, None) => "any".to_owned(),
    }
}

/// A value as a scalar type, by the rules for parameters.
pub(crate) fn convert(value: &Value, value_type: ValueType) -> Option<Value> {
    match value_type {
        ValueType::String => Some(python::text(value).into()),
        ValueType::Integer => python::to_number(value).filter(|n| !n.is_f64()).map(Value::from),
        ValueType::Number if value.is_boolean() => Some(value.clone()),
        ValueType::Number => python::to_number(value).map(Value::from),
        ValueType::Boolean => match python::text(value).trim().to_lowercase().as_str() {
            "1" | "t" | "true" | "on" | "y" | "yes" => Some(true.into()),
            "0" | "f" | "false" | "off" | "n" | "no" => Some(false.into()),
            _ => None,
        },
        ValueType::List | ValueType::Map | ValueType::Any => Some(value.clone()),
    }
}
