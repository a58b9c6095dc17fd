//! One operation on one stack, as its resources' turns see it.

use std::sync::Arc;

use crate::budget::Slot;
use crate::error::{Stop, Work};
use crate::plan::Mode;
use crate::records::{Goal, Operation, ResourceRecord, StackRecord};
use crate::state::{Context, Incarnation};
use crate::task;

pub(super) struct Walk {
    pub context: Context,
    /// As it was when this host took it up.
    pub operation: Operation,
}

/// The goal of the root stack's operation, if that is a newer one than a nested operation is part
/// of, and heads for a definition of its own.
pub(super) fn successor(context: &Context, nested: &Operation) -> Option<Goal> {
    let root = context.root()?;
    let is_newer = nested.task.is_some() && *nested.origin.as_ref()? != root.operation.id;
    (is_newer && root.operation.goal.reshapes()).then(|| root.operation.goal.clone())
}

impl Walk {
    pub fn mode(&self) -> Mode {
        Mode::of(&self.operation.goal, self.context.tree.epoch())
    }

    /// The stack, and those below it that stay and that the operation may have changed.
    pub async fn subtree(&self) -> Work<Vec<Context>> {
        let stays = |holder: &ResourceRecord| holder.life.departure().is_none();
        Ok(self.context.subtree_below(self.operation.sequel_for(), stays).await?)
    }

    /// The stack's incarnations that the operation may change.
    pub fn incarnations(&self) -> Vec<Arc<Incarnation>> {
        let stack = &self.context.stack;
        self.operation.sequel_for().map_or_else(|| stack.incarnations(), |it| stack.all_named(it))
    }

    /// Fails once a newer operation or a cancel has taken this one's place. A
    /// resource's failure does not: those that were ready with it still start.
    pub fn check_wanted(&self) -> Work {
        let stack = self.context.stack.record();
        let is_over =
            !stack.status.is_in_progress() && stack.failure().is_none_or(|it| it.path.is_empty());
        let is_overtaken =
            self.operation.goal.reshapes() && successor(&self.context, &self.operation).is_some();
        if stack.operation.id != self.operation.id || is_over || is_overtaken {
            return Err(Stop::Superseded);
        }
        Ok(())
    }

    /// Fails unless a stack's record has this operation under way.
    pub fn check_current(&self, stack: &StackRecord) -> Work {
        if stack.operation.id == self.operation.id && stack.status.is_in_progress() {
            return Ok(());
        }
        Err(Stop::Superseded)
    }

    /// Aborts an incarnation's task if `is_in_vain` says so, unless this operation has been overtaken.
    pub fn abort(
        &self,
        context: &Context,
        incarnation: &Incarnation,
        is_in_vain: impl Fn(&ResourceRecord) -> bool,
    ) {
        if incarnation.record().life.running().is_some() {
            context.tree.write(|write| {
                if self.check_wanted().is_ok() && is_in_vain(&incarnation.record()) {
                    task::abort(context, incarnation, write);
                }
            });
        }
    }

    /// Waits for something, unless the operation ends or times out first.
    pub async fn wait<T>(&self, slot: &mut Slot, event: impl Future<Output = T>) -> Work<T> {
        let ended = self.context.stack.until(|stack| self.check_current(stack).err());
        let waiting = async {
            tokio::select! {
                biased;
                value = event => Ok(value),
                superseded = ended => Err(superseded),
                () = task::sleep_until(self.operation.deadline) => Err(Stop::failed("Timed out")),
            }
        };
        slot.idle(self.context.tree.unless_halted(waiting)).await?
    }
}
