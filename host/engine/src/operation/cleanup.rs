//! Deletes the incarnations that a definition no longer holds, dependants first.

use std::sync::Arc;

use cresset_template::{DeletionPolicy, Hook};

use super::node::{Node, upgrade};
use super::{Pass, graph_of, lifecycle};
use crate::error::{Stop, Work};
use crate::records::{Goal, Standing, Task};
use crate::state::{Cell, Compiled};
use crate::task;

/// With no definition, every incarnation goes.
pub(super) async fn clean_up(pass: &Arc<Pass>, compiled: Option<&Compiled>) -> Work {
    let context = &pass.context;
    let mut doomed = context.stack.cells();
    doomed.retain(|cell| match cell.record().standing {
        Standing::Current => compiled.is_none_or(|it| it.blueprint.position(&cell.name).is_none()),
        Standing::Replaced => true,
        Standing::Saved { .. } => false,
    });
    if doomed.is_empty() {
        return Ok(());
    }
    match compiled {
        Some(_) => lifecycle::commit(pass)?,
        None => pass.check_wanted()?,
    }
    for cell in &doomed {
        if !matches!(cell.record().task(), Some(Task::Delete | Task::Forget)) {
            task::abort(context, cell);
        }
    }
    let doomed = Arc::new(doomed);
    let cells = doomed.clone();
    let work = move |mut node: Node, position: usize| {
        let cell = cells[position].clone();
        async move { Box::pin(delete(&mut node, &cell)).await }
    };
    pass.walk(&graph_of(&doomed).reversed(), |position| doomed[position].name.clone(), work).await
}

/// Deletes one incarnation, as far as its policy allows.
pub(super) async fn delete(node: &mut Node, cell: &Arc<Cell>) -> Work {
    let context = node.context().clone();
    if !context.stack.holds(cell) {
        return Ok(());
    }
    let record = cell.record();
    if record.status == crate::Action::Delete.failed() {
        node.has_dealt_with(&record)?;
    }
    let is_abandoned = node.pass.operation.goal == Goal::Abandon;
    let stays = is_abandoned
        || record.deletion_policy == DeletionPolicy::Retain
        || record.external_id.is_some();
    let task = if stays || record.is_untouched() { Task::Forget } else { Task::Delete };
    if task == Task::Delete {
        // If the newest version cannot read its state, the one that wrote it still can.
        match upgrade(&context, cell).await {
            Ok(()) | Err(Stop::Failed(_)) => {}
            Err(stop) => return Err(stop),
        }
    }
    let hooks: &[Hook] = if is_abandoned { &[] } else { &record.hooks };
    node.pause_at(Hook::PreDelete, hooks, &record).await?;
    node.run(cell, task).await?;
    node.pause_at(Hook::PostDelete, hooks, &cell.record()).await
}
