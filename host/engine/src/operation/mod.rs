//! Takes a stack to a goal.
//!
//! There is one path. It brings each resource of the definition in line, then deletes
//! what the definition no longer holds. A create starts from nothing, a delete heads
//! for nothing, and a rollback heads for the previous definition. Each step first
//! looks at what is recorded, so running the path again after a crash finishes it.

mod cleanup;
mod converge;
mod hooks;
mod lifecycle;
mod node;
mod order;
mod visit;

use std::sync::Arc;

use futures::future::BoxFuture;

pub(crate) use hooks::clear_hook;
pub(crate) use lifecycle::{Launch, cancel, launch, launch_nested, launch_root, roll_back};
pub(crate) use node::upgrade;

use crate::error::{Stop, Work};
use crate::graph::Graph;
use crate::records::{Goal, Operation, Task};
use crate::share::Slot;
use crate::state::{Cell, Context};
use crate::{snapshot, task};

/// One operation on one stack, as its tasks see it.
struct Pass {
    context: Context,
    operation: Operation,
}

/// Runs the stack's operation in the background, unless it has ended or is running.
pub(crate) fn carry_on(context: &Context) {
    let stack = context.stack.record();
    let id = Some(stack.operation.id.clone());
    if stack.status.is_in_progress()
        && std::mem::replace(&mut *context.stack.started.lock(), id.clone()) != id
    {
        let pass = Pass { context: context.clone(), operation: stack.operation.clone() };
        context.tree.spawn(run(Arc::new(pass)));
    }
}

fn run(pass: Arc<Pass>) -> BoxFuture<'static, Work> {
    Box::pin(async move {
        let mut may_roll_back = false;
        let result = match &pass.operation.goal {
            Goal::Check | Goal::Suspend | Goal::Resume | Goal::Snapshot { .. } => {
                visit::visit_all(&pass).await
            }
            _ => reshape(&pass, &mut may_roll_back).await,
        };
        let failure = match result {
            Ok(()) => None,
            Err(Stop::Failed(failure)) => Some(failure),
            Err(Stop::Superseded) => return Ok(()),
            Err(stop) => return Err(stop),
        };
        lifecycle::end(&pass, failure, may_roll_back).await
    })
}

async fn reshape(pass: &Arc<Pass>, may_roll_back: &mut bool) -> Work {
    let Pass { context, operation } = &**pass;
    let stack = context.stack.record();
    if operation.goal == Goal::Rollback {
        // What the failed operation is still making is about to be deleted.
        for cell in context.stack.cells() {
            let is_making = |record: &crate::records::ResourceRecord| {
                let running = record
                    .running
                    .as_ref()
                    .filter(|it| it.operation.as_ref() != Some(&operation.id));
                running.is_some_and(|it| it.task == Task::Create || record.child.is_some())
            };
            if is_making(&cell.record()) {
                task::abort(context, &cell);
            }
        }
    }
    if stack.is_emptied() {
        if matches!(operation.goal, Goal::Delete | Goal::Abandon) && stack.parent().is_none() {
            snapshot::delete_all(context, operation.goal == Goal::Abandon).await?;
        }
        return cleanup::clean_up(pass, None).await;
    }
    *may_roll_back = true;
    let compiled = context.compiled().await?;
    converge::converge_all(pass, &compiled).await?;
    // From here on old resources go, so there is no way back.
    *may_roll_back = false;
    cleanup::clean_up(pass, Some(&compiled)).await
}

impl Pass {
    /// Fails once a newer operation or a cancel has taken this one's place. A
    /// resource's failure does not: those that were ready with it still start.
    fn check_wanted(&self) -> Work {
        let stack = self.context.stack.record();
        let is_over =
            !stack.status.is_in_progress() && stack.failure().is_none_or(|it| it.path.is_empty());
        if stack.operation.id != self.operation.id || is_over {
            return Err(Stop::Superseded);
        }
        Ok(())
    }

    /// Waits for something, unless the operation ends or times out first.
    async fn wait<T>(&self, slot: &mut Slot, event: impl Future<Output = T>) -> Work<T> {
        let Self { context, operation } = self;
        let ended = context.stack.until(|stack| {
            (stack.operation.id != operation.id || !stack.status.is_in_progress()).then_some(())
        });
        let waiting = async {
            tokio::select! {
                biased;
                value = event => Ok(value),
                () = ended => Err(Stop::Superseded),
                () = task::sleep_until(operation.deadline) => Err(Stop::failed("Timed out")),
            }
        };
        slot.idle(context.tree.unless_halted(waiting)).await?
    }

    /// Runs `work` for each node of a graph, holding the node's name.
    async fn walk<F>(
        self: &Arc<Self>,
        graph: &Graph,
        name_of: impl Fn(usize) -> String,
        work: impl Fn(node::Node, usize) -> F + Clone + Send + 'static,
    ) -> Work
    where
        F: Future<Output = Work> + Send + 'static,
    {
        let Context { tree, access, .. } = &self.context;
        let visit = |index: usize, slot: Slot| {
            let (pass, name, work) = (self.clone(), name_of(index), work.clone());
            tree.guard(async move {
                let result = match node::Node::enter(pass, name.clone(), slot).await {
                    Ok(node) => work(node, index).await,
                    Err(stop) => Err(stop),
                };
                result.map_err(|stop| match stop {
                    Stop::Failed(failure) => Stop::Failed(failure.within(&name)),
                    stop => stop,
                })
            })
        };
        let admit = || async {
            tree.host.store.keep_pace().await;
            access.share.slot().await
        };
        graph.walk(admit, visit).await
    }
}

/// The graph in which each incarnation comes after those of them that it requires.
fn graph_of(cells: &[Arc<Cell>]) -> Graph {
    let positions: std::collections::HashMap<&str, usize> =
        cells.iter().enumerate().map(|(position, cell)| (cell.id.as_str(), position)).collect();
    let mut edges = Vec::new();
    for (position, cell) in cells.iter().enumerate() {
        let record = cell.record();
        let required = record.requires.iter().filter_map(|id| positions.get(id.as_str()));
        edges.extend(required.map(|required| (position, *required)));
    }
    // After failed updates the edges of several templates are mixed, and may form cycles.
    let mut graph = Graph::unordered(cells.len());
    graph.add_where_possible(edges);
    graph
}
