//! One operation on one stack, as its resources' turns see it.

use crate::allowance::Slot;
use crate::error::{Stop, Work};
use crate::plan::Mode;
use crate::records::{Goal, Operation, StackRecord};
use crate::state::Context;
use crate::task;

pub(super) struct Walk {
    pub context: Context,
    /// As it was when this host took it up.
    pub operation: Operation,
}

/// The goal of the root stack's operation, if that is a newer one than a nested operation is part
/// of, and heads for a definition of its own.
pub(super) fn successor(context: &Context, nested: &Operation) -> Option<Goal> {
    let root = context.tree.loaded(&context.tree.root_id)?.record();
    let is_newer = nested.task.is_some() && *nested.origin.as_ref()? != root.operation.id;
    (is_newer && root.operation.goal.reshapes()).then(|| root.operation.goal.clone())
}

impl Walk {
    pub fn mode(&self) -> Mode {
        Mode::of(&self.operation.goal, self.context.tree.epoch())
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
