//! Functions that make and rearrange collections.

use super::super::fail;
use super::super::value::Flavor;
use super::{
    Builtin, Call, Diagnostic, Result, Val, both, found_at, function, method, slice_range,
};

pub(super) const ALL: &[Builtin] = &[
    function("list", "*", |c| spread(c).and_then(|items| c.machine.list(items))),
    method("toList", "items", |c| c.items(0).and_then(|items| c.machine.list(items))),
    method("memorize", "items", |c| c.value(0)),
    method("count", "items", |c| Ok(c.items(0)?.len().into())),
    method("flatten", "items", |c| {
        let (all, mut items) = (c.items(0)?, Vec::new());
        flatten(c, all, |value| matches!(value, Val::Seq(_)), &mut items)?;
        c.machine.stream(items)
    }),
    method("reverse", "items", |c| {
        let items = c.items(0)?.into_iter().rev().collect();
        c.machine.stream(items)
    }),
    both("append", "items *", |c| {
        let items = [c.items(0)?, c.rest(1)?].concat();
        c.machine.stream(items)
    }),
    both("concat", "items *", |c| {
        let lists = (0..c.count()).map(|index| c.items(index)).collect::<Result<Vec<_>>>()?;
        c.machine.stream(lists.concat())
    }),
    both("enumerate", "items start?", |c| {
        let numbered = c.items(0)?.into_iter().zip(c.int_or(1, 0)?..);
        let pairs = numbered
            .map(|(item, n)| c.machine.list(vec![Val::Int(n.into()), item]))
            .collect::<Result<_>>()?;
        c.machine.stream(pairs)
    }),
    method("contains", "items value", |c| Ok(Val::Bool(!positions(c)?.is_empty()))),
    method("indexOf", "items item", |c| Ok(found_at(positions(c)?.first().copied()))),
    method("lastIndexOf", "items item", |c| Ok(found_at(positions(c)?.pop()))),
    method("first last", "items default?", first_or_last),
    method("single", "items", |c| match c.items(0)?.as_slice() {
        [item] => Ok(item.clone()),
        items => fail(format!("single() found {} items", items.len())),
    }),
    method("defaultIfEmpty", "items default", |c| {
        is_empty(c).and_then(|empty| c.value(usize::from(empty)))
    }),
    method("take limit skip", "items count", take_or_skip),
    method("slice", "items length", |c| {
        let (items, length) = (c.items(0)?, count(c, 1)?);
        lists_of(
            c,
            items.chunks(length.max(1)).filter(|_| length > 0).map(<[Val]>::to_vec).collect(),
        )
    }),
    method("splitAt", "items index", |c| {
        let mut items = c.items(0)?;
        let rest = items.split_off(slice_range(0, c.int(1)?, items.len()).end);
        let halves = vec![c.machine.list(items)?, c.machine.list(rest)?];
        c.machine.list(halves)
    }),
    method("insert", "items position value", |c| {
        c.value(2).and_then(|value| insert(c, vec![value]))
    }),
    method("insertMany", "items position values", |c| {
        c.items(2).and_then(|values| insert(c, values))
    }),
    method("delete", "items position count?", |c| splice(c, Vec::new(), 2)),
    method("replace", "items position value count?", |c| {
        c.value(2).and_then(|value| splice(c, vec![value], 3))
    }),
    method("replaceMany", "items position values count?", |c| {
        c.items(2).and_then(|values| splice(c, values, 3))
    }),
    method("zip", "items *", zip),
    method("zipLongest", "items * =>", zip),
    function("range", "stop", |c| c.int(0).and_then(|stop| range(c, 0, Some(stop), 1))),
    function("range", "start stop step?", |c| {
        let (start, stop, step) = (c.int(0)?, c.int(1)?, c.int_or(2, 1)?);
        if step == 0 {
            fail("the step of range() cannot be 0")
        } else {
            range(c, start, Some(stop), step)
        }
    }),
    function("sequence", "start? step?", |c| {
        let (start, step) = (c.int_or(0, 0)?, c.int_or(1, 1)?);
        range(c, start, None, step)
    }),
    method("repeat", "value times?", |c| {
        let (value, times) = (c.value(0)?, usize::try_from(c.int_or(1, -1)?).unwrap_or(usize::MAX));
        generated(c, std::iter::repeat_n(value, times))
    }),
    method("cycle", "items", |c| {
        c.items(0).and_then(|items| generated(c, items.into_iter().cycle()))
    }),
];

/// The arguments, with the results of queries among them taken apart.
pub(super) fn spread(c: &mut Call<'_, '_, '_>) -> Result<Vec<Val>> {
    let (arguments, mut items) = (c.rest(0)?, Vec::new());
    flatten(c, arguments, Val::is_stream, &mut items)?;
    Ok(items)
}

fn flatten(
    c: &mut Call<'_, '_, '_>,
    values: Vec<Val>,
    opens: fn(&Val) -> bool,
    out: &mut Vec<Val>,
) -> Result<()> {
    for value in values {
        c.machine.spend(1)?;
        if opens(&value) {
            let inner = c.machine.items(&value)?;
            flatten(c, inner, opens, out)?;
        } else {
            out.push(value);
        }
    }
    Ok(())
}

/// A stream that may fail after its items.
pub(super) fn partial_stream(
    c: &mut Call<'_, '_, '_>,
    items: Vec<Val>,
    failure: Option<Diagnostic>,
) -> Result<Val> {
    c.machine.seq(items, failure.map_or(Flavor::Stream, |error| Flavor::Cut(Box::new(error))))
}

/// Takes as much of a generator as the limit lets anything read.
fn generated(c: &mut Call<'_, '_, '_>, mut source: impl Iterator<Item = Val>) -> Result<Val> {
    let items = source.by_ref().take(c.machine.limits().max_yaql_items).collect();
    let failure = source.next().map(|_| c.machine.too_many_items());
    partial_stream(c, items, failure)
}

fn range(c: &mut Call<'_, '_, '_>, start: i64, stop: Option<i64>, step: i64) -> Result<Val> {
    let numbers = std::iter::successors(Some(start), |n| n.checked_add(step));
    let wanted = numbers
        .take_while(|n| stop.is_none_or(|stop| if step > 0 { *n < stop } else { *n > stop }));
    generated(c, wanted.map(|n| Val::Int(n.into())))
}

pub(super) fn lists_of(c: &mut Call<'_, '_, '_>, groups: Vec<Vec<Val>>) -> Result<Val> {
    let lists = groups.into_iter().map(|group| c.machine.list(group)).collect::<Result<_>>()?;
    c.machine.stream(lists)
}

pub(super) fn is_empty(c: &mut Call<'_, '_, '_>) -> Result<bool> {
    match c.beginning(0)? {
        (items, Some(failure)) if items.is_empty() => Err(failure),
        (items, _) => Ok(items.is_empty()),
    }
}

fn count(c: &mut Call<'_, '_, '_>, index: usize) -> Result<usize> {
    usize::try_from(c.int(index)?)
        .or_else(|_| fail(format!("{}() takes no negative count", c.name)))
}

fn positions(c: &mut Call<'_, '_, '_>) -> Result<Vec<usize>> {
    let (collection, value) = (c.value(0)?, c.value(1)?);
    c.machine.positions(&collection, &value)
}

fn first_or_last(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let found = match c.beginning(0)? {
        (items, _) if c.name == "first" && !items.is_empty() => items.into_iter().next(),
        _ => c.items(0)?.pop(),
    };
    match found {
        Some(item) => Ok(item),
        None if c.has(1) => c.value(1),
        None => fail(format!("{}() found no items, and has no default", c.name)),
    }
}

fn take_or_skip(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let ((mut items, failure), count) = (c.beginning(0)?, count(c, 1)?);
    let short = count > items.len();
    let rest = items.split_off(count.min(items.len()));
    if c.name == "skip" {
        partial_stream(c, rest, failure)
    } else {
        partial_stream(c, items, failure.filter(|_| short))
    }
}

fn insert(c: &mut Call<'_, '_, '_>, values: Vec<Val>) -> Result<Val> {
    let (mut items, position) = (c.items(0)?, c.int(1)?);
    let as_list = c.name == "insert" && c.value(0)?.has_flavor(&Flavor::List);
    let at = slice_range(0, if as_list { position } else { position.max(0) }, items.len()).end;
    items.splice(at..at, values);
    c.machine.seq(items, if as_list { Flavor::List } else { Flavor::Stream })
}

/// Puts values in the place of a run of items, if there is any. A negative count is all the rest.
fn splice(c: &mut Call<'_, '_, '_>, values: Vec<Val>, count: usize) -> Result<Val> {
    let (mut items, position, count) = (c.items(0)?, c.int(1)?, c.int_or(count, 1)?);
    let end = if count < 0 { i64::MAX } else { position + count };
    let run = slice_range(position.max(0), end.max(0), items.len());
    if !run.is_empty() {
        items.splice(run, values);
    }
    c.machine.stream(items)
}

fn zip(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let lists = (0..c.count()).map(|index| c.beginning(index)).collect::<Result<Vec<_>>>()?;
    let filler = c.machine.pairs(c.pairs, c.env)?.pop().map(|(_, value)| value).unwrap_or_default();
    let sizes = lists.iter().map(|(items, _)| items.len());
    let length = if c.name == "zip" { sizes.min() } else { sizes.max() }.unwrap_or_default();
    let ends = |(items, _): &&(Vec<Val>, _)| items.len() <= length;
    if let Some(failure) = lists.iter().filter(ends).find_map(|(_, failure)| failure.clone()) {
        return Err(failure);
    }
    let row = |at: usize| {
        lists.iter().map(|(items, _)| items.get(at).unwrap_or(&filler).clone()).collect()
    };
    lists_of(c, (0..length).map(row).collect())
}
