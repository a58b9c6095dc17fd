//! One resource's turn in an operation, and the walk of a graph that gives out the turns.

use std::sync::Arc;

use super::walk::Walk;
use crate::allowance::Slot;
use crate::error::{Failure, Stop, Work};
use crate::graph::Graph;
use crate::locks::Held;
use crate::records::{ClaimFacts, ResourceRecord, Running, Task, Transition};
use crate::state::{Context, Incarnation, Write};
use crate::status::Action;
use crate::task;

/// Holds a resource's name, and a slot to work in.
pub(super) struct Turn {
    pub walk: Arc<Walk>,
    /// The resource's stack, which need not be the operation's.
    pub context: Context,
    pub name: String,
    pub slot: Slot,
    lock: Option<Held>,
}

/// Runs `work` for each node of a graph, in its turn. `place_of` gives a node's stack and name,
/// or none for a node that only orders others.
pub(super) async fn take_turns<F>(
    walk: &Arc<Walk>,
    graph: &Graph,
    place_of: impl Fn(usize) -> Option<(Context, String)>,
    work: impl Fn(Turn, usize) -> F + Clone + Send + 'static,
) -> Work
where
    F: Future<Output = Work> + Send + 'static,
{
    let Context { tree, services, stack, .. } = &walk.context;
    let depth = stack.record().parents.len();
    let visit = |index: usize, slot: Slot| {
        let (walk, place, work) = (walk.clone(), place_of(index), work.clone());
        tree.guard(async move {
            let Some((context, name)) = place else { return Ok(()) };
            let mut turn =
                Turn { walk, context: context.clone(), name: name.clone(), slot, lock: None };
            let result = match turn.go_to(context.clone(), name.clone()).await {
                Ok(()) => work(turn, index).await,
                Err(stop) => Err(stop),
            };
            result.map_err(|stop| match stop {
                Stop::Failed(failure) => {
                    let path = context.path_to(&name);
                    Stop::Failed(path.iter().skip(depth).rfold(failure, |all, it| all.within(it)))
                }
                stop => stop,
            })
        })
    };
    let admit = || async {
        tree.host.store.keep_pace().await;
        services.allowance.slot().await
    };
    graph.walk(admit, visit).await
}

impl Turn {
    /// Gives up its name, waits for another, and finishes what was left running under that.
    /// Since no turn holds two names, two that need each other's cannot block.
    pub async fn go_to(&mut self, context: Context, name: String) -> Work {
        if self.lock.is_some() && self.context.stack.id == context.stack.id && self.name == name {
            return Ok(());
        }
        (self.lock, self.context, self.name) = (None, context, name);
        self.context.tree.check()?;
        self.walk.check_wanted()?;
        let lock = self.context.stack.names.lock(&self.name);
        self.lock = Some(self.walk.wait(&mut self.slot, lock).await?);
        task::finish_leftovers(&self.context, &self.name, &mut self.slot).await
    }

    /// Whether this operation has finished with the incarnation already, as it may have
    /// before a crash. If that failed, so does this.
    pub fn has_finished(&self, record: &ResourceRecord) -> Work<bool> {
        let result = record.life.result_of(&self.walk.operation.id);
        Ok(result.transpose().map_err(Stop::Failed)?.is_some())
    }

    /// Makes one change, so that a newer operation either sees it or prevents it.
    pub fn write<T>(&self, change: impl FnOnce(&mut Write<'_>) -> Work<T>) -> Work<T> {
        self.context.tree.write(|write| self.walk.check_wanted().and_then(|()| change(write)))
    }

    /// Stores a task as part of this operation.
    pub fn begin(
        &self,
        incarnation: &Incarnation,
        task: Task,
        claims: ClaimFacts,
        write: &mut Write<'_>,
    ) -> Work {
        let running = Running::new(task, self.walk.operation.cause(), claims);
        Ok(task::begin(&self.context, incarnation, running, write)?)
    }

    pub async fn finish(&mut self, incarnation: &Arc<Incarnation>) -> Work {
        task::finish(&self.context, incarnation, &mut self.slot).await
    }

    pub async fn run(
        &mut self,
        incarnation: &Arc<Incarnation>,
        task: Task,
        claims: ClaimFacts,
    ) -> Work {
        self.write(|write| self.begin(incarnation, task, claims, write))?;
        self.finish(incarnation).await
    }

    /// Fails an incarnation, stored or new, without touching it, so that it stays as good as it was.
    pub fn refuse(
        &self,
        target: Result<&Arc<Incarnation>, ResourceRecord>,
        action: Action,
        failure: Failure,
    ) -> Stop {
        let refused = self.write(|write| {
            let incarnation =
                target.map_or_else(|record| self.context.stack.add(record), Arc::clone);
            let message = self.context.secrets(&incarnation.record()).message(&failure.message);
            let (failure, operation) =
                (Failure { message, ..failure }, self.walk.operation.id.clone());
            if incarnation.record().life.running().is_none() {
                let refusal = Transition::Refuse { action, failure: failure.clone(), operation };
                self.context.advance(&incarnation, refusal, write)?;
            }
            Ok(failure)
        });
        refused.map_or_else(|stop| stop, Stop::Failed)
    }
}
