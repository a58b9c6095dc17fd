//! Functions of collections that take lambdas.

use std::cmp::Ordering;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::super::fail;
use super::super::value::Flavor;
use super::lists::{is_empty, lists_of, partial_stream};
use super::numbers::extreme;
use super::{Builtin, Call, Result, Val, both, found_at, function, method};

pub(super) const ALL: &[Builtin] = &[
    method("where filter", "items predicate", |c| {
        flat_map(c, |c, item| Ok(Vec::from_iter(c.holds(1, &item)?.then_some(item))))
    }),
    method("select map", "items selector", |c| {
        flat_map(c, |c, item| Ok(vec![c.apply_to(1, &item)?]))
    }),
    method("selectMany", "items selector", |c| {
        flat_map(c, |c, item| match c.apply_to(1, &item)? {
            inner @ Val::Seq(_) => c.machine.items(&inner),
            single => Ok(vec![single]),
        })
    }),
    both("distinct", "items keySelector?", |c| {
        let mut seen = HashSet::new();
        flat_map(c, |c, item| {
            let key = c.apply_to(1, &item).and_then(|key| c.machine.identity(&key))?;
            Ok(Vec::from_iter(seen.insert(key).then_some(item)))
        })
    }),
    both("any", "items predicate?", |c| {
        Ok(if c.has(1) { first_index(c, true)?.is_some() } else { !is_empty(c)? }.into())
    }),
    both("all", "items predicate?", |c| Ok(first_index(c, false)?.is_none().into())),
    method("indexWhere", "items predicate", |c| first_index(c, true).map(found_at)),
    method("lastIndexWhere", "items predicate", |c| {
        let results =
            c.items(0)?.iter().map(|item| c.holds(1, item)).collect::<Result<Vec<_>>>()?;
        Ok(found_at(results.iter().rposition(|holds| *holds)))
    }),
    method("takeWhile skipWhile", "items predicate", |c| {
        let (mut items, failure) = c.beginning(0)?;
        let rest = items.split_off(first_index(c, false)?.unwrap_or(items.len()));
        if c.name == "takeWhile" {
            c.machine.stream(items)
        } else {
            partial_stream(c, rest, failure)
        }
    }),
    method("sum", "items initial?", |c| {
        fold(c, 1, |c, a, b| c.machine.binary("+", &a, &b)).map(last)
    }),
    method("max min", "items initial?", |c| fold(c, 1, extreme).map(last)),
    method("aggregate reduce", "items selector seed?", |c| {
        fold(c, 2, |c, a, b| c.apply(1, &[a, b])).map(last)
    }),
    method("accumulate", "items selector seed?", |c| {
        fold(c, 2, |c, a, b| c.apply(1, &[a, b])).and_then(|all| c.machine.stream(all))
    }),
    method("orderBy orderByDescending thenBy thenByDescending", "items selector", order),
    method("groupBy", "items keySelector valueSelector? aggregator?", group_by),
    method("join", "items collection2 predicate selector", join),
    method("splitWhere sliceWhere", "items predicate", cut_where),
    function("generate", "initial predicate producer selector? decycle?", generate),
];

fn flat_map(
    c: &mut Call<'_, '_, '_>,
    mut each: impl FnMut(&mut Call<'_, '_, '_>, Val) -> Result<Vec<Val>>,
) -> Result<Val> {
    let ((items, failure), mut results) = (c.beginning(0)?, Vec::new());
    for item in items {
        match each(c, item) {
            Ok(more) => results.extend(more),
            Err(error) => return partial_stream(c, results, Some(error)),
        }
    }
    partial_stream(c, results, failure)
}

/// The first item for which the predicate comes out as wanted.
fn first_index(c: &mut Call<'_, '_, '_>, wanted: bool) -> Result<Option<usize>> {
    let (items, failure) = c.beginning(0)?;
    for (index, item) in items.iter().enumerate() {
        if c.holds(1, item)? == wanted {
            return Ok(Some(index));
        }
    }
    failure.map_or(Ok(None), Err)
}

/// Every running total, starting from the seed or else the first item.
fn fold(
    c: &mut Call<'_, '_, '_>,
    seed: usize,
    combine: fn(&mut Call<'_, '_, '_>, Val, Val) -> Result<Val>,
) -> Result<Vec<Val>> {
    let mut items = c.items(0)?.into_iter();
    let Some(mut total) = (if c.has(seed) { Some(c.value(seed)?) } else { items.next() }) else {
        return fail(format!("{}() found no items, and has no initial value", c.name));
    };
    let mut totals = vec![total.clone()];
    for item in items {
        total = combine(c, total, item)?;
        totals.push(total.clone());
    }
    Ok(totals)
}

fn last(mut totals: Vec<Val>) -> Val {
    totals.pop().unwrap_or_default()
}

/// A stable sort, by insertion because a comparison can fail. `thenBy` sorts only what is tied.
fn order(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let items = c.items(0)?;
    let ranks = match &c.value(0)? {
        _ if c.name.starts_with("order") => vec![0; items.len()],
        Val::Seq(seq) if let Flavor::Ordered(ranks) = &seq.flavor => ranks.clone(),
        _ => return fail(format!("{}() must follow orderBy()", c.name)),
    };
    type Row = (usize, Val, Val);
    let compare = |c: &mut Call<'_, '_, '_>, a: &Row, b: &Row| -> Result<Ordering> {
        if a.0 != b.0 {
            return Ok(a.0.cmp(&b.0));
        }
        c.machine.spend(1)?;
        let ordering = c.machine.compare(&a.1, &b.1)?.unwrap_or(Ordering::Equal);
        Ok(if c.name.ends_with("Descending") { ordering.reverse() } else { ordering })
    };
    let mut rows: Vec<Row> = Vec::new();
    for (rank, item) in ranks.into_iter().zip(items) {
        let row = (rank, c.apply_to(1, &item)?, item);
        let (mut low, mut high) = (0, rows.len());
        while low < high {
            let middle = low.midpoint(high);
            if compare(c, &row, &rows[middle])?.is_lt() { high = middle } else { low = middle + 1 }
        }
        rows.insert(low, row);
    }
    let (mut ranks, mut rank) = (Vec::new(), 0);
    for (index, row) in rows.iter().enumerate() {
        rank += usize::from(index > 0 && compare(c, &rows[index - 1], row)?.is_ne());
        ranks.push(rank);
    }
    c.machine.seq(rows.into_iter().map(|(.., item)| item).collect(), Flavor::Ordered(ranks))
}

fn group_by(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let mut groups: IndexMap<String, (Val, Vec<Val>)> = IndexMap::new();
    for item in c.items(0)? {
        let (key, value) = (c.apply_to(1, &item)?, c.apply_to(2, &item)?);
        groups.entry(c.machine.identity(&key)?).or_insert((key, Vec::new())).1.push(value);
    }
    // An older yaql gave the aggregator the key too, and took its result for the whole
    // pair. Expressions written for that are still accepted once the newer way has failed.
    let mut failure = None;
    let mut results = Vec::new();
    for (key, values) in groups.into_values() {
        let values = c.machine.list(values)?;
        if failure.is_none() {
            match c.apply_to(3, &values) {
                Ok(result) => results.push(c.machine.list(vec![key.clone(), result])?),
                Err(error) => failure = Some(error),
            }
        }
        if let Some(error) = &failure {
            let pair = c.machine.list(vec![key, values])?;
            let result = c
                .apply_to(3, &pair)
                .ok()
                .filter(|result| matches!(result, Val::Seq(seq) if seq.items.len() == 2));
            results.push(result.ok_or_else(|| error.clone())?);
        }
    }
    c.machine.stream(results)
}

fn join(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let others = c.items(1)?;
    flat_map(c, |c, item| {
        let mut results = Vec::new();
        for other in &others {
            let pair = [item.clone(), other.clone()];
            if c.apply(2, &pair)?.truthy() {
                results.push(c.apply(3, &pair)?);
            }
        }
        Ok(results)
    })
}

/// `splitWhere` drops the items that match. `sliceWhere` cuts wherever the result changes.
fn cut_where(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let (mut groups, mut group, mut previous) = (Vec::new(), Vec::new(), None);
    for item in c.items(0)? {
        let result = c.apply_to(1, &item)?;
        let identity = c.machine.identity(&result)?;
        let changed = previous.replace(identity.clone()).is_some_and(|before| before != identity);
        let separator = c.name == "splitWhere" && result.truthy();
        if separator || (c.name == "sliceWhere" && changed) {
            groups.push(std::mem::take(&mut group));
        }
        group.extend((!separator).then_some(item));
    }
    groups.extend((!group.is_empty()).then_some(group));
    lists_of(c, groups)
}

fn generate(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let (mut state, decycle) = (c.value(0)?, c.value(4)?.truthy());
    let (mut items, mut seen) = (Vec::new(), HashSet::new());
    while c.holds(1, &state)? && (!decycle || seen.insert(c.machine.identity(&state)?)) {
        if items.len() == c.machine.limits().max_yaql_items {
            let failure = c.machine.too_many_items();
            return partial_stream(c, items, Some(failure));
        }
        items.push(c.apply_to(3, &state)?);
        state = c.apply_to(2, &state)?;
    }
    c.machine.stream(items)
}
