//! The forward phase: brings each resource of a definition in line with it.

use std::sync::Arc;

use cresset_template::Hook;
use serde_json::Value;

use super::lifecycle;
use super::reach::{Reach, Target};
use super::turn::{Turn, take_turns};
use super::walk::Walk;
use crate::assess::harm;
use crate::error::{Failure, Stop, Work};
use crate::records::{
    ClaimFacts, Condition, Goal, Harm, ResourceRecord, Standing, Transition, keys,
};
use crate::state::{Compiled, Incarnation, Order, headcount};
use crate::status::{Action, State};
use crate::{prepare, snapshot};

pub(super) async fn converge_all(walk: &Arc<Walk>, compiled: &Arc<Compiled>) -> Work {
    let context = &walk.context;
    let adoption: Option<Value> = match walk.operation.goal {
        Goal::Adopt => context.host().store.get(&keys::adoption(&context.stack.id)).await?,
        _ => None,
    };
    if walk.operation.goal == Goal::Rollback {
        lifecycle::describe(walk, compiled)?;
    }
    let resources = compiled.blueprint.resources();
    context.tree.resize(&context.stack.id, resources.len())?;
    if walk.operation.goal != Goal::Rollback && !walk.operation.is_sequel {
        Box::pin(headcount::admit_growth(context, walk.operation.origin.is_some())).await?;
    }
    let order = order_of(walk, compiled).await?;
    let (graph, positions) = match walk.operation.sequel_for() {
        Some(names) => {
            let positions = names.iter().filter_map(|name| compiled.blueprint.position(name));
            let positions = Vec::from_iter(positions);
            (Arc::new(order.graph.among(&positions)), positions)
        }
        None => {
            record_who_leaves(walk, compiled)?;
            (order.graph.clone(), Vec::from_iter(0..resources.len()))
        }
    };

    let (target, positions) = (Arc::new(Target { order, adoption }), Arc::new(positions));
    let shared = positions.clone();
    let work = move |turn, node: usize| {
        let (target, position) = (target.clone(), shared[node]);
        async move {
            let Some(resource) = target.order.compiled.blueprint.resources().get(position) else {
                return Ok(());
            };
            converge(Reach::new(turn, &target, resource, position)).await
        }
    };
    let place_of =
        |node: usize| Some((context.clone(), resources.get(positions[node])?.name.clone()));
    take_turns(walk, &graph, place_of, work).await
}

/// The order of a definition's resources. A sequel has that of the operation before it.
async fn order_of(walk: &Walk, compiled: &Arc<Compiled>) -> Work<Order> {
    let context = &walk.context;
    let last = context.stack.order.lock().clone();
    let order = match last {
        Some(last) if walk.operation.is_sequel && Arc::ptr_eq(&last.compiled, compiled) => last,
        _ => {
            let graph = Arc::new(prepare::graph(context, compiled).await?);
            Order { compiled: compiled.clone(), graph }
        }
    };
    context.tree.write(|_| {
        walk.check_wanted().map(|()| *context.stack.order.lock() = Some(order.clone()))
    })?;
    Ok(order)
}

/// Records first of all which names have left the template and which are back, so that every
/// turn can tell whose claims are free to take.
fn record_who_leaves(walk: &Walk, compiled: &Compiled) -> Work {
    let context = &walk.context;
    for incarnation in context.stack.current_incarnations() {
        let is_dropped = matches!(incarnation.record().life.standing(), Standing::Dropped(_));
        let is_listed = compiled.resource(&incarnation.name).is_some();
        let gives_up_its_name = is_listed && context.is_moving(&incarnation.record());
        if is_listed != is_dropped && !gives_up_its_name {
            continue;
        }
        context.tree.write(|write| {
            walk.check_wanted()?;
            if !context.stack.holds(&incarnation) {
                return Ok(());
            } else if gives_up_its_name {
                return Ok(context.dismiss(&incarnation, Transition::Replace, write)?);
            } else if is_dropped {
                return Ok(context.advance(&incarnation, Transition::Return, write)?);
            }
            for other in
                context.stack.named(&incarnation.name).iter().filter(|it| it.id != incarnation.id)
            {
                context.dismiss(other, Transition::Replace, write)?;
            }
            Ok::<_, Stop>(context.dismiss(&incarnation, Transition::Drop, write)?)
        })?;
    }
    Ok(())
}

async fn converge(mut reach: Reach<'_>) -> Work {
    let (resource, current) = (reach.resource, reach.current());
    let operation = &reach.turn.walk.operation;
    let is_left_out = operation.leaves_out(&resource.name);
    match &current {
        Some(held) if is_left_out || operation.held.contains(&resource.name) => {
            return pass_over(&reach.turn, held);
        }
        None if is_left_out => return Ok(()),
        _ => {}
    }
    let reached = async {
        let is_done = |record: &ResourceRecord| {
            reach.turn.has_finished(record).map(|has| has && !record.is_as_found())
        };
        let incarnation = match current {
            Some(incarnation) if is_done(&incarnation.record())? => incarnation,
            _ => reach.reach().await?,
        };
        reach.move_off_departing(&incarnation).await.map(|()| incarnation)
    };
    let incarnation = match Box::pin(reached).await {
        Err(Stop::Failed(failure)) => return Err(record_failure(&reach, failure)),
        reached => reached?,
    };
    let turn = &mut reach.turn;
    restore(turn, &incarnation).await?;
    let record = incarnation.record();
    if turn.has_finished(&record)? {
        let is_update = record.life.status().action == Action::Update;
        let hook = if is_update { Hook::PostUpdate } else { Hook::PostCreate };
        turn.pause_at(hook, &resource.hooks, &record).await?;
    }
    Ok(())
}

/// Leaves a resource as it is. As in Heat, one with a child stack counts as updated all the same.
fn pass_over(turn: &Turn, incarnation: &Incarnation) -> Work {
    let record = incarnation.record();
    let is_as_created = record.life.condition() == Condition::Sound
        && record.life.status().state == State::Complete
        && record.life.status().action != Action::Update;
    if record.kept.child.is_none() || !is_as_created {
        return Ok(());
    }
    let confirm = Transition::Confirm(Some(turn.walk.operation.id.clone()));
    turn.write(|write| Ok(turn.context.advance(incarnation, confirm, write)?))
}

/// Makes sure that a failure shows on the resource, even if no task ran. As in Heat,
/// a forbidden change shows only as an event.
fn record_failure(reach: &Reach<'_>, failure: Failure) -> Stop {
    let turn = &reach.turn;
    match &reach.current() {
        Some(incarnation) if turn.has_finished(&incarnation.record()).is_err() => {
            Stop::Failed(failure)
        }
        Some(incarnation) if reach.is_forbidden => {
            let (stack, reason) = (turn.context.stack.record(), failure.to_string());
            let (record, status) = (incarnation.record(), Action::Update.failed());
            turn.context.tree.write(|write| write.resource_event(&stack, &record, status, reason));
            Stop::Failed(failure)
        }
        Some(incarnation) if incarnation.record().life.is_made() => {
            turn.refuse(Ok(incarnation), Action::Update, failure)
        }
        Some(incarnation) => turn.refuse(Ok(incarnation), Action::Create, failure),
        None => turn.refuse(Err(reach.unbegun()), Action::Create, failure),
    }
}

/// In a restore, puts back what the snapshot saved of a resource.
async fn restore(turn: &mut Turn, incarnation: &Arc<Incarnation>) -> Work {
    let operation = &turn.walk.operation;
    let Goal::Restore { snapshot } = &operation.goal else { return Ok(()) };
    if incarnation.record().life.is_restored_by(&operation.id) {
        return Ok(());
    }
    match snapshot::restore_task(&turn.context, snapshot, &incarnation.record()).await? {
        Some(task) => {
            harm::permit(&turn.context, &incarnation.record(), Harm::Wipe).await?;
            turn.run(incarnation, task, ClaimFacts::default()).await
        }
        None => Ok(()),
    }
}
