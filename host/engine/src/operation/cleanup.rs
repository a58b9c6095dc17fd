//! The second phase: deletes the incarnations that are no longer wanted, dependants first.

use std::collections::HashSet;
use std::sync::Arc;

use super::turn::{Turn, take_turns};
use super::walk::Walk;
use super::{making_way, removal};
use crate::assess::claims;
use crate::error::Work;
use crate::plan::{self, Leaver};
use crate::records::Departure;
use crate::state::{Context, Incarnation};

/// Deletes every incarnation of a stack that is meant to be empty.
pub(super) async fn delete_all(walk: &Arc<Walk>) -> Work {
    let incarnations =
        walk.context.stack.incarnations().into_iter().filter(|it| !it.record().life.is_saved());
    delete(walk, incarnations.map(|incarnation| (walk.context.clone(), incarnation)).collect())
        .await
}

/// Deletes what has been replaced or dropped in a stack that has committed, and below it.
pub(super) async fn delete_departed(walk: &Arc<Walk>) -> Work {
    let Walk { context, operation } = &**walk;
    let is_root = context.stack.record().parent().is_none();
    // What earlier operations have left waits for the root, whose rollback may want it back.
    let is_due = |departure: Departure| is_root || departure.after_event >= operation.first_event;
    let (mut leavers, mut waiting, mut awaited) = (Vec::new(), Vec::new(), HashSet::new());
    // So does what has yet to move, and all that holds it.
    for (theirs, moving) in context.on_the_move().await? {
        awaited.extend(theirs.holders().iter().map(|holder| holder.id.clone()));
        awaited.insert(moving.id.clone());
    }
    for below in walk.subtree().await? {
        let is_own = below.stack.id == context.stack.id;
        for incarnation in if is_own { walk.incarnations() } else { below.stack.incarnations() } {
            let is_awaited = awaited.contains(&incarnation.id);
            match incarnation.record().life.departure().map(|it| is_due(it) && !is_awaited) {
                Some(true) => leavers.push((below.clone(), incarnation)),
                Some(false) => waiting.push(incarnation.record()),
                None => {}
            }
        }
    }
    // And so does all that those depend on.
    while !waiting.is_empty() {
        let required: HashSet<_> = waiting.iter().flat_map(|it| it.all_required()).collect();
        let held_up = leavers.extract_if(.., |(_, it)| required.contains(&it.id));
        waiting = Vec::from_iter(held_up.map(|(_, it)| it.record()));
    }
    if !operation.held.is_empty() || operation.only.is_some() {
        let is_held = |name: &String| {
            (operation.held.contains(name) || operation.leaves_out(name))
                && context
                    .stack
                    .current(name)
                    .is_some_and(|it| it.record().life.departure().is_none())
        };
        leavers.retain(|(_, it)| !context.stack.requirers_of(&it.id).iter().any(is_held));
    }
    delete(walk, leavers).await
}

async fn delete(walk: &Arc<Walk>, leavers: Vec<(Context, Arc<Incarnation>)>) -> Work {
    walk.check_wanted()?;
    let mut ordered = Vec::with_capacity(leavers.len());
    for (context, incarnation) in &leavers {
        walk.abort(context, incarnation, |it| it.life.task().is_some_and(|task| !task.is_last()));
        let is_below = context.stack.id != walk.context.stack.id;
        let holders = if is_below { context.holders() } else { Vec::new() };
        let holders = holders.iter().map(|holder| holder.id.clone()).collect();
        ordered.push(Leaver { record: incarnation.record(), holders });
    }
    let graph = plan::deletion_order(&ordered);
    drop(ordered);
    let leavers = Arc::new(leavers);
    let shared = leavers.clone();
    let work = move |turn: Turn, position: usize| {
        let incarnation = shared.get(position).map(|(_, incarnation)| incarnation.clone());
        async move {
            let Some(incarnation) = incarnation else { return Ok(()) };
            Box::pin(delete_one(turn, incarnation)).await
        }
    };
    let place_of = |position| {
        leavers.get(position).map(|(context, incarnation): &(Context, Arc<Incarnation>)| {
            (context.clone(), incarnation.name.clone())
        })
    };
    take_turns(walk, &graph, place_of, work).await
}

async fn delete_one(mut turn: Turn, incarnation: Arc<Incarnation>) -> Work {
    let operation = &turn.walk.operation;
    // A batch deletes before the stacks above have had their turns, so they may still use it.
    let is_batch = operation.commits && operation.task.is_some() && operation.origin.is_some();
    if is_batch && removal::is_to_be_deleted(&turn, &incarnation).await? {
        let mut resting = claims::resting_on(&turn.context, &incarnation.record()).await?;
        resting.retain(|it| !it.yielding.must_go);
        making_way::clear(&mut turn, resting).await?;
    }
    removal::remove(&mut turn, &incarnation).await
}
