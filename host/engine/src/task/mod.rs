//! One thing done to one incarnation, durably.
//!
//! [`begin`] stores a task in the incarnation's record, and [`finish`] takes whatever
//! task a record holds to its end. After a crash the same `finish` runs again, and all that
//! must follow a task is written together with its end. Callers hold the resource's name.

mod bindings;
mod calls;
mod child;
mod conclude;
mod doubts;
mod elsewhere;
mod invoke;
mod journal;
mod log;
mod markers;
mod outage;
mod owners;
mod perform;
mod query;
mod rehearsal;
mod resizing;
mod run;
mod sweep;
mod twins;
mod wait;

use std::sync::Arc;

pub(crate) use bindings::permit_at_rest;
pub(crate) use child::REFERENCE_OUTPUT;
pub(crate) use conclude::part_name;
pub(crate) use outage::outlasting;
pub(crate) use query::{observe, parse, query, query_with_health};
pub(crate) use rehearsal::{describe, import_task, rehearse_import};
pub(crate) use resizing::resizing_notice;
pub(crate) use twins::watch_for_twins;
pub(crate) use wait::sleep_until;

use crate::budget::Slot;
use crate::error::{Failure, Result, Stop, Work, unless_failed};
use crate::records::{Cause, ClaimFacts, Goal, Parting, Running, Task, Transition};
use crate::software;
use crate::state::{Context, Incarnation, Write};

/// How many attributes are fetched at a time. Each may hold an instance, and these take no slot.
pub(crate) const FETCHED_AT_ONCE: usize = 8;

/// An answer is in the journal, on its way as a value and as text, and in the instance.
const COPIES_OF_AN_ANSWER: usize = 4;

/// Stores a task, and the status that goes with it.
pub(crate) fn begin(
    context: &Context,
    incarnation: &Incarnation,
    running: Running,
    write: &mut Write<'_>,
) -> Result<()> {
    let epoch = context.tree.epoch();
    incarnation.amend(|record, _| {
        if let Task::LetGo(claims) = &running.task {
            record.claims.part_with(claims, Parting::Begun);
        }
        match running.task {
            Task::Create | Task::Adopt(_) | Task::Borrow => {
                record.history.born = epoch;
                record.history.is_from_signal = running.cause.origin.is_none();
                record.claims.inherited.clone_from(&running.claims.inherited);
            }
            Task::Update(_) | Task::LetGo(_) | Task::TakeBack(_) => {
                record.history.changed = Some(epoch)
            }
            Task::Delete => record.ledger.was_refused = false,
            _ => {}
        }
    });
    context.advance(incarnation, Transition::Begin(running.into()), write)
}

/// A task that is part of no operation.
pub(crate) fn by_itself(context: &Context, task: Task) -> Running {
    let deadline = context.host().options.deadline(&context.stack.record().settings);
    let goal = Goal::Update { converge: false };
    Running::new(
        task,
        Cause { operation: None, origin: None, goal, deadline },
        ClaimFacts::default(),
    )
}

/// Takes an incarnation's task, if it has one, to its end and records the result.
pub(crate) async fn finish(
    context: &Context,
    incarnation: &Arc<Incarnation>,
    slot: &mut Slot,
) -> Work {
    if incarnation.record().life.running().is_none() {
        return Ok(());
    }
    let _working = slot.idle(context.tree.unless_halted(incarnation.working.lock())).await?;
    let Some(running) = incarnation.record().life.running().cloned() else { return Ok(()) };
    context.tree.check()?;
    // Boxed, so that the many tasks that never get here stay small.
    let result = match Box::pin(perform::perform(context, incarnation, &running, slot)).await {
        Ok(done) => Ok(done),
        Err(Stop::Failed(failure)) => Err(failure),
        Err(Stop::Cancelled) => Err(Failure::new("the action was cancelled")),
        Err(stop) => return Err(stop),
    };
    if result.is_err() && running.task.action().is_some() {
        unless_failed(
            Box::pin(software::action_failed(context, incarnation)).await.map_err(Stop::from),
        )?;
    }
    conclude::conclude(context, incarnation, &running, result).await
}

/// Finishes what an earlier operation or an earlier host left running under a
/// name. How that ends is in the records.
pub(crate) async fn finish_leftovers(context: &Context, name: &str, slot: &mut Slot) -> Work {
    for incarnation in context.stack.named(name) {
        unless_failed(finish(context, &incarnation, slot).await)?;
    }
    Ok(())
}

/// Has an incarnation's task, if it has one, fail at its next wait. The caller must have decided
/// on that within the same write, or a newer operation's task could be the one that is hit.
pub(crate) fn abort(context: &Context, incarnation: &Incarnation, write: &mut Write<'_>) {
    if incarnation.record().life.running().is_some() {
        // It is legal in every state.
        context.advance(incarnation, Transition::Abort, write).ok();
    }
}

/// Lets an incarnation's task, if it has one, go on after its operation has been cancelled.
pub(crate) fn orphan(context: &Context, incarnation: &Incarnation, write: &mut Write<'_>) {
    if incarnation.record().life.running().is_some() {
        context.advance(incarnation, Transition::Orphan, write).ok();
    }
}
