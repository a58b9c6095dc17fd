//! Functions that build and split strings.

use std::borrow::Cow;
use std::cmp::Reverse;

use serde_json::Value;

use super::table::Strictness;
use super::{Context, Outcome, as_list, as_text, wrong};
use crate::value::NODE_BYTES;
use crate::{Diagnostic, Version, meter, python};

/// Each placeholder costs one pass over the text. All passes together may read
/// this many times the room for the result.
const PASSES_OVER_ROOM: usize = 4;

/// A stretch of the result, which is never searched again once it is a replacement.
#[derive(Clone, Copy)]
enum Piece<'a> {
    Original(&'a str),
    Replacement(&'a str),
}

/// Longer placeholders are replaced first, wherever they stand.
pub(super) fn replace(
    template: &Value,
    params: &Value,
    strictness: Strictness,
    context: &Context<'_>,
) -> Outcome {
    let template = as_text("the template", template)?;
    let params = params.as_object().ok_or_else(|| wrong("params", "a map", params))?;
    let mut replacements = params
        .iter()
        .map(|(key, value)| Ok((key.as_str(), replacement(key, value, strictness, context)?)))
        .collect::<Result<Vec<_>, Diagnostic>>()?;
    replacements.sort_by_cached_key(|(key, _)| (Reverse(key.chars().count()), *key));

    let mut pieces = vec![Piece::Original(template)];
    let (mut length, mut work, mut unused) = (template.len(), 0, Vec::new());
    for (key, value) in &replacements {
        work += template.len() + pieces.len() * size_of::<Piece<'_>>();
        context.reserve(work / PASSES_OVER_ROOM)?;
        meter::spend(template.len() / meter::BYTES_PER_STEP + pieces.len())?;
        let occurrences = |piece: &Piece<'_>| match piece {
            Piece::Original(text) => text.matches(key).count(),
            Piece::Replacement(_) => 0,
        };
        let found: usize = pieces.iter().map(occurrences).sum();
        if found == 0 {
            unused.push(*key);
            continue;
        }
        length = (length - found * key.len()).saturating_add(found.saturating_mul(value.len()));
        context
            .reserve(length.saturating_add((pieces.len() + 2 * found) * size_of::<Piece<'_>>()))?;
        pieces = substitute(&pieces, key, value);
    }
    if strictness != Strictness::Lax && !unused.is_empty() {
        let names = context.show(&unused.into());
        return Err(Diagnostic::error(format!("the template does not use the params {names}")));
    }
    let text = pieces.into_iter().map(|(Piece::Original(text) | Piece::Replacement(text))| text);
    Ok(text.collect::<String>().into())
}

fn substitute<'a>(pieces: &[Piece<'a>], key: &str, value: &'a str) -> Vec<Piece<'a>> {
    let mut result = Vec::with_capacity(pieces.len());
    for piece in pieces {
        let Piece::Original(text) = piece else {
            result.push(*piece);
            continue;
        };
        for (index, part) in text.split(key).enumerate() {
            result.extend((index > 0).then_some(Piece::Replacement(value)));
            result.push(Piece::Original(part));
        }
    }
    result
}

fn replacement<'a>(
    key: &str,
    value: &'a Value,
    strictness: Strictness,
    context: &Context<'_>,
) -> Result<Cow<'a, str>, Diagnostic> {
    let name = || format!("the param {}", context.show(&key.into()));
    if key.is_empty() {
        return Err(Diagnostic::error("a placeholder cannot be empty"));
    }
    if strictness == Strictness::VeryStrict
        && !python::truthy(value)
        && python::numeric(value).is_none()
    {
        return Err(Diagnostic::error(format!("{} is empty", name())));
    }
    match value {
        Value::Bool(_) | Value::Number(_) => Ok(python::text(value).into()),
        _ => embed(value, context.version)
            .ok_or_else(|| wrong(&name(), "a string or a number", value)),
    }
}

/// A string, null or (in later versions) a structure, as it is put into text.
fn embed(value: &Value, version: Version) -> Option<Cow<'_, str>> {
    match value {
        Value::Null => Some("".into()),
        Value::String(text) => Some(text.into()),
        Value::Array(_) | Value::Object(_) if version >= Version::Liberty => {
            Some(python::json_text(value, true).into())
        }
        _ => None,
    }
}

pub(super) fn join(args: &Value, context: &Context<'_>) -> Outcome {
    let delimiter = as_text("the delimiter", &args[0])?;
    let lenient = context.version >= Version::Liberty;
    let mut parts = Vec::new();
    for list in as_list("the arguments", args)?.iter().skip(1) {
        if list.is_null() || (lenient && !python::truthy(list)) {
            continue;
        }
        for item in as_list("what is joined", list)? {
            parts.push(embed(item, context.version).ok_or_else(|| {
                let expected = if lenient { "a string, a list or a map" } else { "a string" };
                wrong("each item", expected, item)
            })?);
        }
    }
    context.reserve(parts.iter().map(|part| part.len() + delimiter.len()).sum())?;
    Ok(parts.join(delimiter).into())
}

pub(super) fn str_split(args: &Value, context: &Context<'_>) -> Outcome {
    let [delimiter, text, rest @ ..] = as_list("the arguments", args)? else {
        return Err(Diagnostic::error("it takes a delimiter and a text"));
    };
    if text.is_null() {
        return Ok(Value::Null);
    }
    let text = as_text("what is split", text)?;
    let parts = match delimiter {
        Value::Null => {
            context.reserve(text.split_whitespace().count() * NODE_BYTES)?;
            text.split_whitespace().collect()
        }
        _ => split(delimiter, text, context)?,
    };
    let Some(index) = rest.first() else { return Ok(parts.into()) };
    let number = python::to_int(index).ok_or_else(|| {
        Diagnostic::error(format!("the index must be an integer, not {}", context.show(index)))
    })?;
    let part = python::position(number, parts.len()).and_then(|at| parts.get(at));
    part.map(|part| Value::from(*part)).ok_or_else(|| {
        let (index, last) = (context.show(index), parts.len().saturating_sub(1));
        Diagnostic::error(format!("the index {index} is not between 0 and {last}"))
    })
}

pub(super) fn cfn_split(delimiter: &Value, text: &Value, context: &Context<'_>) -> Outcome {
    Ok(split(delimiter, as_text("what is split", text)?, context)?.into())
}

fn split<'a>(
    delimiter: &Value,
    text: &'a str,
    context: &Context<'_>,
) -> Result<Vec<&'a str>, Diagnostic> {
    let delimiter = as_text("the delimiter", delimiter)?;
    if delimiter.is_empty() {
        return Err(Diagnostic::error("the delimiter cannot be empty"));
    }
    context.reserve(text.matches(delimiter).count() * NODE_BYTES)?;
    Ok(text.split(delimiter).collect())
}
