//! The operations that leave a stack's shape alone: check, suspend, resume and snapshot.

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
    let cells = Arc::new(pass.context.stack.current_cells());
    let (task, graph) = match &pass.operation.goal {
        Goal::Suspend => (Task::Suspend, graph_of(&cells).reversed()),
        Goal::Resume => (Task::Resume, graph_of(&cells)),
        Goal::Snapshot { snapshot } => {
            (Task::Snapshot(snapshot.clone()), Graph::unordered(cells.len()))
        }
        _ => (Task::Check, Graph::unordered(cells.len())),
    };
    // With no order to keep, one failure is no reason to leave the others out.
    let goes_on = matches!(task, Task::Check | Task::Snapshot(_));
    let failures = Arc::new(Mutex::new(Vec::new()));
    let (shared_cells, shared_failures) = (cells.clone(), failures.clone());
    let work = move |node: Node, position: usize| {
        let (cell, task, failures) =
            (shared_cells[position].clone(), task.clone(), shared_failures.clone());
        async move {
            match Box::pin(visit(node, &cell, task)).await {
                Err(Stop::Failed(failure)) if goes_on => {
                    failures.lock().push((position, failure.within(&cell.name)))
                }
                other => other?,
            }
            Ok(())
        }
    };
    pass.walk(&graph, |position| cells[position].name.clone(), work).await?;
    let first = failures.lock().drain(..).min_by_key(|(position, _)| *position);
    first.map_or(Ok(()), |(_, failure)| Err(Stop::Failed(failure)))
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
