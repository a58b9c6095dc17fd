//! One thing done to one incarnation, durably.
//!
//! [`begin`] stores a task in the incarnation's record, and [`finish`] takes whatever
//! task a record holds to its end. After a crash the same `finish` runs again, so
//! there is no separate path for recovery. Callers hold the resource's name.

mod bindings;
mod calls;
mod child;
mod conclude;
pub(crate) mod journal;
mod perform;
mod run;
mod sweep;
mod wait;

use std::sync::Arc;

use jiff::Timestamp;

pub(crate) use bindings::permit_at_rest;
pub(crate) use child::{ChildSpec, child_definition, written_name};
pub(crate) use perform::observe;
pub(crate) use run::{parse, query};
pub(crate) use wait::sleep_until;

use crate::error::{Stop, Work};
use crate::records::{Goal, Operation, ResourceRecord, Running, Task, new_id};
use crate::share::Slot;
use crate::state::{Cell, Context, Write};
use crate::{Failure, Status};

/// Stores a task, and the status that goes with it.
pub(crate) fn begin(
    context: &Context,
    cell: &Cell,
    operation: Option<&Operation>,
    task: Task,
    write: &mut Write<'_>,
) {
    let stack = context.stack.record();
    let (goal, deadline) = match operation {
        Some(operation) => (operation.goal.clone(), operation.deadline),
        None => {
            (Goal::Update { converge: false }, context.host().options.deadline(&stack.settings))
        }
    };
    cell.amend(|record, _| {
        let was_broken = record.is_broken();
        if let Some(action) = task.action() {
            set_status(context, record, action.in_progress(), None, write);
        }
        record.running = Some(Box::new(Running {
            id: new_id(),
            task,
            operation: operation.map(|operation| operation.id.clone()),
            goal,
            deadline,
            was_broken,
            aborted: false,
            segments: 0,
            made: Vec::new(),
            released: Vec::new(),
        }));
    });
    context.save(cell, &mut write.batch);
}

/// Takes an incarnation's task, if it has one, to its end and records the result.
pub(crate) async fn finish(context: &Context, cell: &Arc<Cell>, slot: &mut Slot) -> Work {
    let Some(running) = cell.record().running.clone() else { return Ok(()) };
    context.tree.check()?;
    // Boxed, so that the many tasks that never get here stay small.
    let result = match Box::pin(perform::perform(context, cell, &running, slot)).await {
        Ok(done) => Ok(done),
        Err(Stop::Failed(failure)) => Err(failure),
        Err(stop) => return Err(stop),
    };
    conclude::conclude(context, cell, &running, result).await
}

/// Finishes what an earlier operation or an earlier host left running under a
/// name. How that ends is in the records.
pub(crate) async fn finish_leftovers(context: &Context, name: &str, slot: &mut Slot) -> Work {
    for cell in context.stack.incarnations(name) {
        match finish(context, &cell, slot).await {
            Ok(()) | Err(Stop::Failed(_)) => {}
            Err(stop) => return Err(stop),
        }
    }
    Ok(())
}

/// Has an incarnation's task, if it has one, fail at its next wait.
pub(crate) fn abort(context: &Context, cell: &Cell) {
    if cell.record().running.is_some() {
        context.edit(cell, |record, _| {
            if let Some(running) = &mut record.running {
                running.aborted = true;
            }
        });
    }
}

/// Gives a record a status, with the event that says so. Every status is set here.
pub(crate) fn set_status(
    context: &Context,
    record: &mut ResourceRecord,
    status: Status,
    cause: Option<Failure>,
    write: &mut Write<'_>,
) {
    let is_first = record.status == Status::INIT || !record.made;
    record.status = status;
    record.cause = cause;
    record.intact = false;
    record.revision += 1;
    if !is_first {
        record.updated_at = Some(Timestamp::now());
    }
    write.resource_event(&context.stack.record(), record, status, record.reason());
}
