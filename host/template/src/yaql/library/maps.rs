//! Functions of maps and sets.

use super::super::fail;
use super::super::value::{Dict, Flavor};
use super::lists::spread;
use super::{Builtin, Call, Result, Val, function, method};

pub(super) const ALL: &[Builtin] = &[
    function("dict", "items", |c| {
        let pair = |c: &mut Call<'_, '_, '_>, item: &Val| match c.machine.items(item)?.as_slice() {
            [key, value, ..] => Ok((key.clone(), value.clone())),
            _ => fail("dict() expects pairs"),
        };
        let pairs = c.items(0)?.iter().map(|item| pair(c, item)).collect::<Result<Vec<_>>>()?;
        c.machine.dict(pairs)
    }),
    function("dict", "=>", |c| {
        c.machine.pairs(c.pairs, c.env).and_then(|pairs| c.machine.dict(pairs))
    }),
    method("toDict", "items keySelector valueSelector?", |c| {
        let pairs = c
            .items(0)?
            .iter()
            .map(|item| Ok((c.apply_to(1, item)?, c.apply_to(2, item)?)))
            .collect::<Result<Vec<_>>>()?;
        c.machine.dict(pairs)
    }),
    method("get", "map key default?", |c| {
        let (dict, key, default) = (c.dict(0)?, c.value(1)?, c.value(2)?);
        Ok(c.machine.get(&dict, &key)?.unwrap_or(default))
    }),
    method("set", "map key value", |c| {
        let pair = (c.value(1)?, c.value(2)?);
        with_entries(c, vec![pair])
    }),
    method("set", "map replacements", |c| entries(c, 1).and_then(|more| with_entries(c, more))),
    method("set", "map =>", |c| {
        c.machine.pairs(c.pairs, c.env).and_then(|more| with_entries(c, more))
    }),
    method("keys", "map", |c| {
        let keys = entries(c, 0)?.into_iter().map(|(key, _)| key).collect();
        c.machine.seq(keys, Flavor::Set)
    }),
    method("values", "map", values),
    method("items", "map", |c| {
        let pairs = entries(c, 0)?
            .into_iter()
            .map(|(key, value)| c.machine.list(vec![key, value]))
            .collect::<Result<_>>()?;
        c.machine.seq(pairs, Flavor::Set)
    }),
    method("containsKey", "map key", |c| {
        let (dict, key) = (c.dict(0)?, c.value(1)?);
        Ok(c.machine.get(&dict, &key)?.is_some().into())
    }),
    method("containsValue", "map value", |c| {
        let (all, value) = (values(c)?, c.value(1)?);
        c.machine.binary("in", &value, &all)
    }),
    method("delete", "map *", |c| c.rest(1).and_then(|keys| without(c, &keys))),
    method("deleteAll", "map keys", |c| c.items(1).and_then(|keys| without(c, &keys))),
    method("mergeWith", "map another listMerger? itemMerger? maxLevels?", |c| {
        let (first, second, levels) = (c.dict(0)?, c.dict(1)?, c.int_or(4, 0)?);
        merge(c, &first, &second, levels)
    }),
    function("set", "*", |c| spread(c).and_then(|items| c.machine.set(items))),
    method("toSet", "items", |c| c.items(0).and_then(|items| c.machine.set(items))),
    method("union intersect difference symmetricDifference", "set right", |c| {
        match c.value(1)? {
            other if other.has_flavor(&Flavor::Set) => combine_sets(c, &other),
            other => c.expected("a set", &other),
        }
    }),
    method("add remove", "set *", |c| {
        c.rest(1).and_then(|items| c.machine.set(items)).and_then(|other| combine_sets(c, &other))
    }),
];

fn entries(c: &mut Call<'_, '_, '_>, index: usize) -> Result<Vec<(Val, Val)>> {
    Ok(c.dict(index)?.entries.values().cloned().collect())
}

fn values(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let values = entries(c, 0)?.into_iter().map(|(_, value)| value).collect();
    c.machine.seq(values, Flavor::View)
}

fn with_entries(c: &mut Call<'_, '_, '_>, more: Vec<(Val, Val)>) -> Result<Val> {
    let own = entries(c, 0)?;
    c.machine.dict(own.into_iter().chain(more))
}

fn without(c: &mut Call<'_, '_, '_>, keys: &[Val]) -> Result<Val> {
    let unwanted = keys
        .iter()
        .map(|key| c.machine.identity(key))
        .collect::<Result<std::collections::HashSet<_>>>()?;
    let dict = c.dict(0)?;
    c.machine.dict(
        dict.entries
            .iter()
            .filter(|(key, _)| !unwanted.contains(*key))
            .map(|(_, pair)| pair.clone()),
    )
}

/// `levels` counts down to 1, where maps and lists are no longer merged. 0 is no limit.
fn merge(c: &mut Call<'_, '_, '_>, first: &Dict, second: &Dict, levels: i64) -> Result<Val> {
    let mut merged = first.entries.clone();
    for (identity, (key, new)) in &second.entries {
        let deep = levels != 1 && (matches!(new, Val::Dict(_)) || new.has_flavor(&Flavor::List));
        let value = match (merged.get(identity).map(|(_, old)| old.clone()), new) {
            (None, _) => new.clone(),
            (Some(old), _) if !deep && c.has(3) => c.apply(3, &[old, new.clone()])?,
            (Some(_), _) if !deep => new.clone(),
            (Some(Val::Dict(old)), Val::Dict(new)) => {
                merge(c, &old, new, if levels == 0 { 0 } else { levels - 1 })?
            }
            (Some(old @ Val::Seq(_)), Val::Seq(_)) if c.has(2) => {
                c.apply(2, &[old, new.clone()])?
            }
            (Some(old @ Val::Seq(_)), Val::Seq(_)) => {
                let both = [c.machine.items(&old)?, c.machine.items(new)?].concat();
                c.machine.distinct(both).and_then(|items| c.machine.list(items))?
            }
            (Some(old), _) => {
                return fail(format!(
                    "mergeWith() cannot merge {} with {}",
                    old.kind(),
                    new.kind()
                ));
            }
        };
        merged.insert(identity.clone(), (key.clone(), value));
    }
    c.machine.dict(merged.into_values())
}

fn combine_sets(c: &mut Call<'_, '_, '_>, other: &Val) -> Result<Val> {
    let own = c.value(0)?;
    let items = match c.name {
        "union" | "add" => [c.machine.items(&own)?, c.machine.items(other)?].concat(),
        "symmetricDifference" => {
            [c.machine.sift(&own, other, false)?, c.machine.sift(other, &own, false)?].concat()
        }
        name => c.machine.sift(&own, other, name == "intersect")?,
    };
    c.machine.set(items)
}
