//! The operations that leave a stack's shape alone: check, suspend, resume and snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::node::{Node, upgrade};
use super::{Pass, graph_of};
use crate::error::{Stop, Work};
use crate::graph::Graph;
use crate::records::{Goal, Task};
use crate::state::Cell;
use crate::{Action, Failure};

pub(super) async fn visit_all(pass: &Arc<Pass>) -> Work {
    let cells = pass.context.stack.current_cells();
    let (task, graph) = match &pass.operation.goal {
        Goal::Suspend => (Task::Suspend, graph_of(&cells).reversed()),
        Goal::Resume => (Task::Resume, graph_of(&cells)),
        Goal::Snapshot { snapshot } => {
            (Task::Snapshot(snapshot.clone()), Graph::unordered(cells.len()))
        }
        _ => (Task::Check, graph_of(&cells)),
    };
    let round = Arc::new(Round { cells, task, graph, missed: Mutex::default() });
    let shared = round.clone();
    let work = move |node, position| shared.clone().turn(node, position);
    pass.walk(&round.graph, |position| round.cells[position].name.clone(), work).await?;
    let first = round.missed.lock().values_mut().find_map(Option::take);
    first.map_or(Ok(()), |failure| Err(Stop::Failed(failure)))
}

/// One task, done to each resource of a stack.
struct Round {
    cells: Vec<Arc<Cell>>,
    task: Task,
    graph: Graph,
    /// The positions that failed, each with its failure, and those that depend on one.
    missed: Mutex<BTreeMap<usize, Option<Failure>>>,
}

impl Round {
    /// A check or a snapshot goes on after a failure. As in Heat, a check passes over what
    /// depends on a failed resource, so the next update changes that and replaces only the cause.
    async fn turn(self: Arc<Self>, node: Node, position: usize) -> Work {
        let cell = &self.cells[position];
        let is_missed = |position: &usize| self.missed.lock().contains_key(position);
        let failure = if self.graph.before(position).iter().any(is_missed) {
            None
        } else {
            let goes_on = matches!(self.task, Task::Check | Task::Snapshot(_));
            match Box::pin(visit(node, cell, self.task.clone())).await {
                Err(Stop::Failed(failure)) if goes_on => Some(failure.within(&cell.name)),
                other => return other,
            }
        };
        self.missed.lock().insert(position, failure);
        Ok(())
    }
}

async fn visit(mut node: Node, cell: &Arc<Cell>, task: Task) -> Work {
    let record = cell.record();
    if node.has_dealt_with(&record)? || !node.context().stack.holds(cell) {
        return Ok(());
    }
    let action = node.pass.operation.goal.action();
    let is_suspended =
        record.status.action == Action::Suspend || record.status == Action::Resume.failed();
    let is_fit = record.made
        && match task {
            Task::Check => true,
            Task::Suspend if record.status == Action::Suspend.complete() => return Ok(()),
            // After a suspend that failed part of the way, some were never reached.
            Task::Resume if !is_suspended => return Ok(()),
            Task::Suspend | Task::Resume => is_suspended || !record.is_broken(),
            _ => !record.is_broken(),
        };
    if !is_fit {
        let cause =
            format!("State {} is invalid for {}", record.status, action.as_str().to_lowercase());
        return Err(node.refuse(Ok(cell), action, Failure::new(cause)));
    }
    match upgrade(node.context(), cell).await {
        Err(Stop::Failed(failure)) => Err(node.refuse(Ok(cell), action, failure)),
        Err(stop) => Err(stop),
        Ok(()) => node.run(cell, task).await,
    }
}
