//! yaql's standard library.

mod core;
mod lists;
mod maps;
mod numbers;
mod patterns;
mod queries;
mod strings;

use std::collections::HashMap;
use std::sync::LazyLock;

pub(super) use patterns::is_match;

use super::invoke::{Builtin, Call, Form};
use super::machine::BINDERS;
use super::value::Val;
use super::{Diagnostic, Result};
use crate::diagnostic::quote;

/// What yaql has and this interpreter leaves out. Most would make a value differ
/// from one evaluation to the next.
const UNSUPPORTED: &str =
    "now localtz utctz datetime timespan isDatetime isTimespan random call characters generateMany";

type Run = fn(&mut Call<'_, '_, '_>) -> Result<Val>;

const fn function(names: &'static str, parameters: &'static str, run: Run) -> Builtin {
    Builtin { names, form: Form::Function, parameters, run }
}

const fn method(names: &'static str, parameters: &'static str, run: Run) -> Builtin {
    Builtin { names, form: Form::Method, parameters, run }
}

const fn both(names: &'static str, parameters: &'static str, run: Run) -> Builtin {
    Builtin { names, form: Form::Both, parameters, run }
}

static BY_NAME: LazyLock<HashMap<&str, Vec<&Builtin>>> = LazyLock::new(|| {
    let tables =
        [core::ALL, lists::ALL, maps::ALL, numbers::ALL, patterns::ALL, queries::ALL, strings::ALL];
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for builtin in tables.into_iter().flatten() {
        builtin.names.split(' ').for_each(|name| by_name.entry(name).or_default().push(builtin));
    }
    by_name
});

pub(super) fn overloads(name: &str) -> &'static [&'static Builtin] {
    BY_NAME.get(name).map(Vec::as_slice).unwrap_or_default()
}

pub(super) fn has(name: &str) -> bool {
    BY_NAME.contains_key(name)
}

pub(super) fn unknown(name: &str) -> Diagnostic {
    if UNSUPPORTED.split(' ').any(|known| known == name) {
        return Diagnostic::error(format!("the function {} is not supported", quote(name)));
    }
    if BINDERS.contains(&name) {
        return Diagnostic::error(format!("{name}() must be followed by ->"));
    }
    let mut known: Vec<_> = BY_NAME.keys().collect();
    known.sort();
    let error = Diagnostic::error(format!("unknown function {}", quote(name)));
    match name {
        "not" => error.with_help("put a space after not"),
        "format" => error.with_help("build the string with + or concat()"),
        _ => error.suggesting(name, known),
    }
}

/// A position that is found, or -1.
fn found_at(position: Option<usize>) -> Val {
    position.map_or(Val::Int(-1), Val::from)
}

/// The range of Python's `sequence[start:end]`.
fn slice_range(start: i64, end: i64, len: usize) -> std::ops::Range<usize> {
    let place = |at: i64| (if at < 0 { at + len as i64 } else { at }).clamp(0, len as i64) as usize;
    place(start)..place(end).max(place(start))
}
