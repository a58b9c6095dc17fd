//! One resource's turn in an operation, and the walk of a graph that gives out the turns.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument as _;

use super::spans;
use super::walk::Walk;
use crate::budget::Slot;
use crate::error::{Failure, Stop, Work, unless_failed};
use crate::graph::Graph;
use crate::locks::Held;
use crate::records::{ClaimFacts, ResourceRecord, Running, Task, Transition};
use crate::state::{Context, Incarnation, Placed, Stack, Write};
use crate::status::Action;
use crate::task;

/// How often a visitor that waits for a name looks at what it is held for.
const GLANCE: Duration = Duration::from_millis(50);

/// Holds a resource's name, and a slot to work in.
pub(super) struct Turn {
    pub walk: Arc<Walk>,
    /// The resource's stack, which need not be the operation's.
    pub context: Context,
    pub name: String,
    pub slot: Slot,
    locks: Vec<Held>,
    /// It is away from its own resource.
    is_visiting: bool,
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
        let span = spans::of_resource(place.as_ref().map(|(_, name)| name.as_str()));
        let turn = async move {
            let Some((context, name)) = place else { return Ok(()) };
            let mut turn = Turn {
                walk,
                context: context.clone(),
                name: name.clone(),
                slot,
                locks: Vec::new(),
                is_visiting: false,
            };
            let result = match turn.go_to(context.clone(), name.clone()).await {
                Ok(()) => work(turn, index).await,
                Err(stop) => Err(stop),
            };
            result.map_err(|stop| match stop {
                Stop::Failed(failure) => {
                    spans::note_failure();
                    let path = context.path_to(&name);
                    Stop::Failed(path.iter().skip(depth).rfold(failure, |all, it| all.within(it)))
                }
                stop => stop,
            })
        };
        tree.guard(turn.instrument(span))
    };
    let admit = || async {
        tree.host.store.keep_pace().await;
        services.account.slot().await
    };
    graph.walk(admit, visit).await
}

impl Turn {
    /// Takes a name in place of the one that it has, and finishes what was left running under it.
    /// Since no turn holds two names, two that need each other's cannot block.
    pub async fn go_to(&mut self, context: Context, name: String) -> Work {
        if self.is_at(&context.stack, &name) && !self.is_visiting {
            return Ok(());
        }
        self.leave_for(context, name, false)?;
        let lock = self.context.stack.names.lock(&self.name);
        self.locks.push(self.walk.wait(&mut self.slot, lock).await?);
        task::finish_leftovers(&self.context, &self.name, &mut self.slot).await
    }

    /// Gives up its name to work on one incarnation of another resource.
    ///
    /// That resource's name may be held for a new child stack, which this turn is part of or which
    /// waits for it. Such a task leaves the name's older incarnations alone, so visitors then do
    /// without the name, and only keep each other out.
    pub async fn visit(&mut self, Placed { stack, incarnation }: &Placed) -> Work {
        if self.is_at(stack, &incarnation.name) && !self.is_visiting {
            return Ok(());
        }
        self.leave_for(self.context.with(stack.clone()), incarnation.name.clone(), true)?;
        let is_held_for_a_child = || {
            let others = stack.named(&incarnation.name).into_iter().map(|other| other.record());
            others.filter(|other| other.id != incarnation.id).any(|other| {
                other.kept.child.is_some() && other.life.task().is_some_and(|it| !it.is_last())
            })
        };
        let locks = async {
            let mut name = pin!(stack.names.lock(&incarnation.name));
            loop {
                if is_held_for_a_child() {
                    break None;
                } else if let Ok(held) = tokio::time::timeout(GLANCE, &mut name).await {
                    break Some(held);
                }
            }
        };
        let name = self.walk.wait(&mut self.slot, locks).await?;
        self.locks.extend(name);
        let own = stack.names.lock(&format!("/{}", incarnation.id));
        self.locks.push(self.walk.wait(&mut self.slot, own).await?);
        unless_failed(self.finish(incarnation).await).map(drop)
    }

    fn is_at(&self, stack: &Stack, name: &str) -> bool {
        !self.locks.is_empty() && self.context.stack.id == stack.id && self.name == name
    }

    fn leave_for(&mut self, context: Context, name: String, is_visiting: bool) -> Work {
        self.locks.clear();
        (self.context, self.name, self.is_visiting) = (context, name, is_visiting);
        self.context.tree.check()?;
        self.walk.check_wanted()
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
