//! Functions of strings. Positions count characters.

use super::super::fail;
use super::{Builtin, Call, Result, Val, both, found_at, function, method, patterns, slice_range};
use crate::value::NODE_BYTES;

pub(super) const ALL: &[Builtin] = &[
    function("str", "value", |c| {
        let value = c.value(0)?;
        c.machine.string(&value).and_then(|text| c.machine.text(&text))
    }),
    function("concat", "text *", |c| {
        let parts = (0..c.count())
            .map(|index| Ok(c.text(index)?.to_string()))
            .collect::<Result<Vec<_>>>()?;
        joined(c, &parts, "")
    }),
    method("toUpper", "text", |c| c.text(0).and_then(|text| c.machine.text(&text.to_uppercase()))),
    method("toLower", "text", |c| c.text(0).and_then(|text| c.machine.text(&text.to_lowercase()))),
    method("trim trimLeft trimRight", "text chars?", |c| {
        trimmed(c, 1).and_then(|text| c.machine.text(&text))
    }),
    both("norm", "string chars?", |c| match trimmed(c, 1)? {
        text if text.is_empty() => Ok(Val::Null),
        text => c.machine.text(&text),
    }),
    both("isEmpty", "string trim? chars?", |c| match c.has(1) && !c.value(1)?.truthy() {
        true => Ok(c.optional_text(0)?.is_none_or(|text| text.is_empty()).into()),
        false => Ok(trimmed(c, 2)?.is_empty().into()),
    }),
    method("split rightSplit", "text separator? maxSplits?", split),
    method("split", "text regexp maxSplit?", |c| patterns::split(c, 1, 0)),
    method("join", "text sequence", |c| join(c, 1, 0)),
    method("join", "items separator", |c| join(c, 0, 1)),
    method("replace", "text old new? count?", replace),
    method("substring", "text start length?", |c| {
        let (text, (start, end)) = (c.text(0)?, window(c, 1)?);
        let range = slice_range(start, end, text.chars().count());
        c.machine.text(&text.chars().take(range.end).skip(range.start).collect::<String>())
    }),
    method("indexOf lastIndexOf", "text sub start? length?", index_of),
    method("toCharArray", "text", |c| {
        let text = c.text(0)?;
        pieces(c, text.split_inclusive(|_| true))
    }),
    method("startsWith endsWith", "text *", |c| {
        let (text, mut found) = (c.text(0)?, false);
        for index in 1..c.count() {
            let part = c.text(index)?;
            found |= if c.name == "startsWith" {
                text.starts_with(&*part)
            } else {
                text.ends_with(&*part)
            };
        }
        Ok(found.into())
    }),
];

/// A list of strings, paid for one by one.
fn pieces<'t>(c: &mut Call<'_, '_, '_>, parts: impl Iterator<Item = &'t str>) -> Result<Val> {
    let items =
        parts.map(|part| c.machine.allocate(NODE_BYTES).and_then(|()| c.machine.text(part)));
    let items = items.collect::<Result<_>>()?;
    c.machine.list(items)
}

fn trimmed(c: &mut Call<'_, '_, '_>, chars: usize) -> Result<String> {
    let text = c.optional_text(0)?.unwrap_or_default();
    let chars: Option<std::collections::HashSet<char>> =
        c.optional_text(chars)?.map(|chars| chars.chars().collect());
    let unwanted = |c: char| chars.as_ref().map_or(c.is_whitespace(), |chars| chars.contains(&c));
    let rest = match c.name {
        "trimLeft" => text.trim_start_matches(unwanted),
        "trimRight" => text.trim_end_matches(unwanted),
        _ => text.trim_matches(unwanted),
    };
    Ok(rest.to_owned())
}

/// A count in which a negative number means no limit.
fn at_most(c: &mut Call<'_, '_, '_>, index: usize) -> Result<usize> {
    Ok(usize::try_from(c.int_or(index, -1)?).unwrap_or(usize::MAX))
}

fn split(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    if let Val::Regex(_) = c.value(1)? {
        return patterns::split(c, 1, 0);
    }
    let (text, separator, parts) =
        (c.text(0)?, c.optional_text(1)?, at_most(c, 2)?.saturating_add(1));
    let from_right = c.name == "rightSplit";
    let found = match separator.as_deref() {
        Some("") => return fail("the separator cannot be empty"),
        Some(separator) if from_right => pieces(c, text.rsplitn(parts, separator))?,
        Some(separator) => return pieces(c, text.splitn(parts, separator)),
        None => pieces(c, words(&text, parts, from_right))?,
    };
    match &found {
        Val::Seq(seq) if from_right => c.machine.list(seq.items.iter().rev().cloned().collect()),
        _ => Ok(found),
    }
}

/// The words from one end. The last part is all that is left.
fn words(mut rest: &str, parts: usize, from_right: bool) -> impl Iterator<Item = &str> {
    (1..=parts).map_while(move |part| {
        rest = if from_right { rest.trim_end() } else { rest.trim_start() };
        let halves = match from_right {
            _ if part == parts => None,
            true => rest.rsplit_once(char::is_whitespace).map(|(rest, word)| (word, rest)),
            false => rest.split_once(char::is_whitespace),
        };
        let word;
        (word, rest) = halves.unwrap_or((rest, ""));
        Some(word).filter(|word| !word.is_empty())
    })
}

fn join(c: &mut Call<'_, '_, '_>, items: usize, separator: usize) -> Result<Val> {
    let parts =
        c.items(items)?.iter().map(|item| c.machine.string(item)).collect::<Result<Vec<_>>>()?;
    let separator = c.text(separator)?;
    joined(c, &parts, &separator)
}

fn joined(c: &mut Call<'_, '_, '_>, parts: &[String], separator: &str) -> Result<Val> {
    c.machine.allocate(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator).as_str().into())
}

fn replace(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let (pairs, count) = match c.value(1)? {
        Val::Regex(_) => return patterns::replace(c, 1, 0),
        Val::Dict(dict) => {
            let count = if c.has(2) { 2 } else { 3 };
            (dict.entries.values().cloned().collect(), at_most(c, count)?)
        }
        _ => (vec![(Val::Text(c.text(1)?), Val::Text(c.text(2)?))], at_most(c, 3)?),
    };
    let mut text = c.text(0)?.to_string();
    for (old, new) in pairs {
        let (old, new) = (c.machine.string(&old)?, c.machine.string(&new)?);
        c.machine.allocate(
            text.len() + text.matches(&old).take(count).count().saturating_mul(new.len()),
        )?;
        text = text.replacen(&old, &new, count);
    }
    Ok(text.as_str().into())
}

/// The start and end that a start and a length mean. A negative length is all the rest.
fn window(c: &mut Call<'_, '_, '_>, first: usize) -> Result<(i64, i64)> {
    let size = c.text(0)?.chars().count() as i64;
    let (start, length) = (c.int_or(first, 0)?, c.int_or(first + 1, -1)?);
    let start = if start < 0 { (start + size).max(0) } else { start };
    Ok((start, start + if length < 0 { size } else { length }))
}

fn index_of(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let (text, part, (start, end)) = (c.text(0)?, c.text(1)?, window(c, 2)?);
    let range = slice_range(start, end, text.chars().count());
    let searched: String = text.chars().take(range.end).skip(range.start).collect();
    let offset = if c.name == "indexOf" { searched.find(&*part) } else { searched.rfind(&*part) };
    Ok(found_at(offset.map(|offset| range.start + searched[..offset].chars().count())))
}
