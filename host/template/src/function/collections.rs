//! Functions on lists and maps.

use std::collections::{BTreeMap, HashSet};

use cresset_contract::Object;
use serde_json::Value;

use super::{Context, Outcome, as_list, as_text, wrong};
use crate::value::{NODE_BYTES, weight};
use crate::{Diagnostic, Version, meter, python, syntax};

/// A map, or nothing for null.
fn optional_map<'a>(what: &str, value: &'a Value) -> Result<Option<&'a Object>, Diagnostic> {
    match value {
        Value::Null => Ok(None),
        Value::Object(map) => Ok(Some(map)),
        other => Err(wrong(what, "a map", other)),
    }
}

pub(super) fn repeat(args: &Value, context: &Context<'_>) -> Outcome {
    let (for_each, template) = (&args["for_each"], &args["template"]);
    let for_each = for_each.as_object().ok_or_else(|| wrong("for_each", "a map", for_each))?;
    if for_each.is_empty() {
        return Err(Diagnostic::error("for_each needs at least one placeholder"));
    }
    let permute = context.version < Version::Pike || args["permutations"] != false;
    let over_maps = permute && context.version >= Version::Newton;
    let lists = for_each.values().map(|list| loop_items(list, over_maps));
    let lists = lists.collect::<Result<Vec<_>, _>>()?;
    let lengths: HashSet<_> = for_each.values().filter_map(Value::as_array).map(Vec::len).collect();
    if !permute && lengths.len() > 1 {
        return Err(Diagnostic::error("without permutations, the lists must be equally long"));
    }
    let count = match permute {
        true => lists.iter().map(Vec::len).fold(1, usize::saturating_mul),
        false => lists.iter().map(Vec::len).min().unwrap_or(0),
    };
    // Each placeholder is sought in each copy, so many of them cost as a larger copy would.
    let passes = lists.len().div_ceil(16);
    let work = count.saturating_mul(weight(template)).saturating_mul(passes);
    context.reserve(work)?;
    meter::spend(work / meter::BYTES_PER_STEP * lists.len().min(16))?;

    let mut filler = Filler { bindings: Vec::new(), written: 0, context };
    let mut copies = Vec::with_capacity(count);
    for index in 0..count {
        // The last list varies fastest, like the last digit of a counter.
        let mut rest = index;
        filler.bindings.clear();
        for (key, list) in for_each.keys().zip(&lists).rev() {
            let at = if permute { rest % list.len() } else { index };
            rest /= list.len();
            filler.bindings.extend(list.get(at).map(|item| (key.as_str(), item)));
        }
        filler.bindings.reverse();
        copies.push(filler.fill(template)?);
    }
    Ok(copies.into())
}

fn loop_items(list: &Value, over_maps: bool) -> Result<Vec<Value>, Diagnostic> {
    match list {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => Ok(items.clone()),
        Value::Object(map) if over_maps => Ok(map.keys().map(|key| key.as_str().into()).collect()),
        _ => Err(wrong(
            "each value of for_each",
            if over_maps { "a list or a map" } else { "a list" },
            list,
        )),
    }
}

/// Fills `repeat`'s placeholders into one copy of its template.
struct Filler<'a> {
    bindings: Vec<(&'a str, &'a Value)>,
    written: usize,
    context: &'a Context<'a>,
}

impl Filler<'_> {
    fn fill(&mut self, template: &Value) -> Outcome {
        self.written += NODE_BYTES;
        match template {
            Value::String(text) => self.fill_text(text).map(Value::from),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(map) => map
                .iter()
                .map(|(key, value)| Ok((self.fill_text(key)?, self.fill(value)?)))
                .collect(),
            other => Ok(other.clone()),
        }
    }

    /// Unlike in `str_replace`, a later placeholder is found in an earlier one's value.
    fn fill_text(&mut self, text: &str) -> Result<String, Diagnostic> {
        let mut text = text.to_owned();
        for (placeholder, item) in &self.bindings {
            let item = as_text("each item of for_each", item)?;
            let found = text.matches(placeholder).count();
            self.written = self.written.saturating_add(found.saturating_mul(item.len()));
            self.context.reserve(self.written)?;
            if found > 0 {
                text = text.replace(placeholder, item);
            }
        }
        Ok(text)
    }
}

pub(super) fn map_merge(args: &Value) -> Outcome {
    let mut merged = Object::new();
    // The empty string is what `get_param` gives for a path that leads nowhere.
    for map in if args == "" { &[] } else { as_list("the argument", args)? } {
        merged.extend(optional_map("each item", map)?.cloned().unwrap_or_default());
    }
    Ok(merged.into())
}

pub(super) fn map_replace(args: &Value, context: &Context<'_>) -> Outcome {
    let usage = || Diagnostic::error("it takes [map, {keys: {old: new}, values: {old: new}}]");
    let Some([input, changes]) = args.as_array().map(Vec::as_slice) else { return Err(usage()) };
    let input = optional_map("the first argument", input)?;
    let sections = optional_map("the second argument", changes)?;
    if sections.is_some_and(|map| map.keys().any(|key| key != "keys" && key != "values")) {
        return Err(usage());
    }
    let keys = optional_map("keys", &changes["keys"])?;
    let values = optional_map("values", &changes["values"])?;
    let (mut result, mut written) = (Object::new(), 0);
    for (key, value) in input.into_iter().flatten() {
        let renamed = keys.and_then(|keys| keys.get(key)).filter(|new| !new.is_null());
        let new_key = match renamed {
            Some(new) => {
                python::key_text(new).ok_or_else(|| wrong("a new key", "a string", new))?
            }
            None => key.clone(),
        };
        let taken = new_key != *key && input.is_some_and(|input| input.contains_key(&new_key));
        if taken || result.contains_key(&new_key) {
            let new_key = context.show(&new_key.into());
            return Err(Diagnostic::error(format!("the new key {new_key} is already in the map")));
        }
        let new_value = value.as_str().and_then(|old| values?.get(old)).unwrap_or(value);
        written += weight(new_value);
        context.reserve(written)?;
        result.insert(new_key, new_value.clone());
    }
    Ok(result.into())
}

pub(super) fn filter(unwanted: &Value, list: &Value) -> Outcome {
    if !python::truthy(list) {
        return Ok(list.clone());
    }
    let items = as_list("what is filtered", list)?;
    if !python::truthy(unwanted) {
        return Ok(list.clone());
    }
    let unwanted: HashSet<_> =
        as_list("the values to leave out", unwanted)?.iter().map(python::identity).collect();
    Ok(items.iter().filter(|item| !unwanted.contains(&python::identity(item))).cloned().collect())
}

pub(super) fn list_concat(args: &Value, unique: bool) -> Outcome {
    let (mut items, mut seen) = (Vec::new(), HashSet::new());
    for list in as_list("the argument", args)?.iter().filter(|list| !list.is_null()) {
        let wanted = |item: &&Value| !unique || seen.insert(python::identity(item));
        items.extend(as_list("each item", list)?.iter().filter(wanted).cloned());
    }
    Ok(items.into())
}

pub(super) fn contains(value: &Value, sequence: &Value) -> Outcome {
    match sequence {
        Value::Array(items) => Ok(items.iter().any(|item| python::equal(item, value)).into()),
        Value::String(text) => {
            Ok(text.contains(as_text("what is sought in a string", value)?).into())
        }
        other => Err(wrong("the second argument", "a list or a string", other)),
    }
}

/// A miss is the empty string.
pub(super) fn select(index: &Value, collection: &Value, context: &Context<'_>) -> Outcome {
    let parsed;
    let collection = match collection.as_str() {
        Some("") => &Value::Null,
        Some(text) => {
            parsed = syntax::parse_json(text, context.limits).map_err(Diagnostic::error)?;
            &parsed
        }
        None => collection,
    };
    let found = match collection {
        Value::Null => None,
        Value::Object(map) => map.get(as_text("the index of a map", index)?),
        Value::Array(items) => {
            let at = python::to_int(index)
                .ok_or_else(|| wrong("the index of a list", "an integer", index))?;
            python::position(at, items.len()).and_then(|at| items.get(at))
        }
        other => return Err(wrong("the second argument", "a list or a map", other)),
    };
    Ok(found.cloned().unwrap_or_else(|| "".into()))
}

pub(super) fn member_list_to_map(args: &Value) -> Outcome {
    let key_name = as_text("the key name", &args[0])?;
    let value_name = as_text("the value name", &args[1])?;
    let mut members: BTreeMap<u64, BTreeMap<&str, &str>> = BTreeMap::new();
    for item in if args[2] == "" { &[] } else { as_list("the members", &args[2])? } {
        let (name, value) = as_text("each member", item)?
            .split_once('=')
            .ok_or_else(|| Diagnostic::error("each member must read .member.N.KEY=VALUE"))?;
        if let Some((index, field)) = name.strip_prefix(".member.").and_then(|n| n.split_once('.'))
            && let Ok(index) = index.parse()
        {
            members.entry(index).or_default().insert(field, value);
        }
    }
    let pair = |member: &BTreeMap<&str, &str>| {
        Some((member.get(key_name)?.to_string(), Value::from(*member.get(value_name)?)))
    };
    Ok(members.values().filter_map(pair).collect())
}
