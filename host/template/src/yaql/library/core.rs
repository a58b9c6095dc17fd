//! Branching, and tests of a value's kind.

use super::super::fail;
use super::super::value::Flavor;
use super::{Builtin, Call, Result, Val, both, function, method};

pub(super) const ALL: &[Builtin] = &[
    function("switch", "=>", switch),
    function("coalesce", "*", |c| {
        first_where(c, |value| !matches!(value, Val::Null)).map(|(_, value)| value)
    }),
    function("selectCase", "*", |c| first_where(c, Val::truthy).map(|(index, _)| index.into())),
    function("selectAllCases", "*", |c| {
        let cases = c.rest(0)?.into_iter().enumerate().filter(|(_, case)| case.truthy());
        c.machine.stream(cases.map(|(index, _)| index.into()).collect())
    }),
    function("examine", "*", |c| {
        let results = c.rest(0)?.iter().map(|case| case.truthy().into()).collect();
        c.machine.stream(results)
    }),
    method("switchCase", "case *", switch_case),
    method("assert", "value condition message?", assert),
    both("len", "value", len),
    function("bool", "value", |c| Ok(c.value(0)?.truthy().into())),
    function("isBoolean", "value", |c| Ok(matches!(c.value(0)?, Val::Bool(_)).into())),
    function("isInteger", "value", |c| Ok(matches!(c.value(0)?, Val::Int(_)).into())),
    function("isNumber", "value", |c| Ok(c.value(0)?.as_float().is_some().into())),
    function("isString", "value", |c| Ok(matches!(c.value(0)?, Val::Text(_)).into())),
    function("isDict", "value", |c| Ok(matches!(c.value(0)?, Val::Dict(_)).into())),
    function("isRegex", "value", |c| Ok(matches!(c.value(0)?, Val::Regex(_)).into())),
    function("isIterable", "value", |c| Ok(matches!(c.value(0)?, Val::Seq(_)).into())),
    function("isList", "value", |c| Ok(c.value(0)?.has_flavor(&Flavor::List).into())),
    function("isSet", "value", |c| Ok(c.value(0)?.has_flavor(&Flavor::Set).into())),
];

fn switch(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    for (condition, value) in c.pairs {
        if c.machine.eval(condition, c.env)?.truthy() {
            return c.machine.eval(value, c.env);
        }
    }
    Ok(Val::Null)
}

/// Later arguments are not evaluated.
fn first_where(c: &mut Call<'_, '_, '_>, wanted: fn(&Val) -> bool) -> Result<(usize, Val)> {
    for index in 0..c.count() {
        let value = c.value(index)?;
        if wanted(&value) {
            return Ok((index, value));
        }
    }
    Ok((c.count(), Val::Null))
}

/// The last value is the default.
fn switch_case(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let case = usize::try_from(c.int(0)?).unwrap_or(usize::MAX);
    c.value(case.saturating_add(1).min(c.count() - 1).max(1))
}

fn assert(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let value = c.value(0)?;
    if c.holds(1, &value)? {
        return Ok(value);
    }
    let message = c.optional_text(2)?.map(|text| format!(": {}", crate::diagnostic::quote(&text)));
    fail(format!("an assertion failed{}", message.unwrap_or_default()))
}

fn len(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    match c.value(0)? {
        Val::Text(_) => Ok(c.text(0)?.chars().count().into()),
        Val::Dict(dict) => Ok(dict.entries.len().into()),
        Val::Seq(seq) => c.value(0)?.check_whole().map(|()| seq.items.len().into()),
        other => c.expected("a string, a collection or a map", &other),
    }
}
