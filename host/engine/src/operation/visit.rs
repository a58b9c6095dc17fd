//! The operations that leave a stack's shape alone: check, suspend, resume and snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::turn::{Turn, take_turns};
use super::walk::Walk;
use crate::error::{Failure, Stop, Work, unless_failed};
use crate::graph::Graph;
use crate::plan::{Reading, graph_of};
use crate::prepare::upgrade;
use crate::records::{ClaimFacts, Goal, ResourceRecord, Task};
use crate::state::{Context, Incarnation};
use crate::status::Action;
use crate::task::observe;

pub(super) async fn visit_all(walk: &Arc<Walk>) -> Work {
    let incarnations = walk.context.stack.current_incarnations();
    let records: Vec<_> = incarnations.iter().map(|incarnation| incarnation.record()).collect();
    let (task, graph) = match &walk.operation.goal {
        Goal::Suspend => (Task::Suspend, graph_of(&records).reversed()),
        Goal::Resume => (Task::Resume, graph_of(&records)),
        Goal::Snapshot { snapshot } => {
            (Task::Snapshot(snapshot.clone()), Graph::unordered(incarnations.len()))
        }
        _ => (Task::Check, graph_of(&records)),
    };
    let round = Arc::new(Round { incarnations, task, graph, missed: Mutex::default() });
    let shared = round.clone();
    let place_of =
        |at: usize| Some((walk.context.clone(), round.incarnations.get(at)?.name.clone()));
    let work = move |turn, position| shared.clone().take(turn, position);
    take_turns(walk, &round.graph, place_of, work).await?;
    let first = round.missed.lock().values_mut().find_map(Option::take);
    first.map_or(Ok(()), |failure| Err(Stop::Failed(failure)))
}

/// One task, done to each resource of a stack.
struct Round {
    incarnations: Vec<Arc<Incarnation>>,
    task: Task,
    graph: Graph,
    /// The positions that failed, each with its failure, and those that were passed over.
    missed: Mutex<BTreeMap<usize, Option<Failure>>>,
}

impl Round {
    /// A check or a snapshot goes on after a failure. A check passes over only what has gone
    /// together with a failed resource, as an attachment does with its server.
    async fn take(self: Arc<Self>, turn: Turn, position: usize) -> Work {
        let incarnation = &self.incarnations[position];
        let is_missed = |position: &usize| self.missed.lock().contains_key(position);
        let follows_a_failure = self.graph.before(position).iter().any(is_missed);
        let failure = if follows_a_failure && is_gone(&turn.context, &incarnation.record()).await? {
            None
        } else {
            let goes_on = matches!(self.task, Task::Check | Task::Snapshot(_));
            match Box::pin(visit(turn, incarnation, self.task.clone())).await {
                Err(Stop::Failed(failure)) if goes_on => Some(failure.within(&incarnation.name)),
                other => return other,
            }
        };
        self.missed.lock().insert(position, failure);
        Ok(())
    }
}

async fn is_gone(context: &Context, record: &ResourceRecord) -> Work<bool> {
    let Some(pin) = record.driver.pin() else { return Ok(false) };
    let reading = async {
        let plugin = context.reader(pin).await?;
        // An object with data does not go by itself, so its loss is news of its own.
        if plugin.manifest.holds_data {
            Ok(Reading::Unread)
        } else {
            observe(context, record, &plugin).await
        }
    };
    Ok(!record.life.is_made() || matches!(unless_failed(reading.await)?, Some(Reading::Gone)))
}

async fn visit(mut turn: Turn, incarnation: &Arc<Incarnation>, task: Task) -> Work {
    let record = incarnation.record();
    if turn.has_finished(&record)? || !turn.context.stack.holds(incarnation) {
        return Ok(());
    }
    let action = turn.walk.operation.goal.action();
    let is_suspended = record.life.status().action == Action::Suspend
        || record.life.status() == Action::Resume.failed();
    let is_fit = record.life.is_made()
        && match task {
            Task::Check => true,
            Task::Suspend if record.life.status() == Action::Suspend.complete() => return Ok(()),
            // After a suspend that failed part of the way, some were never reached.
            Task::Resume if !is_suspended => return Ok(()),
            Task::Suspend | Task::Resume => is_suspended || !record.life.is_broken(),
            _ => !record.life.is_broken(),
        };
    if !is_fit {
        let cause = format!(
            "State {} is invalid for {}",
            record.life.status(),
            action.as_str().to_lowercase()
        );
        return Err(turn.refuse(Ok(incarnation), action, Failure::new(cause)));
    }
    match upgrade(&turn.context, incarnation).await {
        Err(Stop::Failed(failure)) => Err(turn.refuse(Ok(incarnation), action, failure)),
        Err(stop) => Err(stop),
        Ok(()) => turn.run(incarnation, task, ClaimFacts::default()).await,
    }
}
