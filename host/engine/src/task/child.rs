//! Starts operations on a resource's child stack, and waits for them.
//!
//! A child's operation takes its id from the parent's task. So a parent that is
//! resumed finds the operation that it began, and only waits.

use cresset_template::Lookup;
use serde_json::Value;

use super::wait::Waiter;
use crate::error::{Failure, Stop, Work};
use crate::ids::OperationId;
use crate::records::{Goal, Running};
use crate::state::{ChildSpec, Children, Context, Incarnation, Sequel};
use crate::status::Action;

/// The output with which a nested template chooses its own reference.
pub(crate) const REFERENCE_OUTPUT: &str = "OS::stack_id";

/// One operation on the child of a resource that has a task.
pub(super) struct Child<'a> {
    pub context: &'a Context,
    pub incarnation: &'a Incarnation,
    pub running: &'a Running,
    /// The id that the child's operation has or is to have.
    pub operation: OperationId,
}

impl Child<'_> {
    fn port(&self) -> &'static dyn Children {
        self.context.host().ports.children
    }

    /// Creates or updates the child, and waits for the end.
    pub async fn apply(&self, spec: &ChildSpec<'_>, waiter: &mut Waiter<'_>) -> Work<Context> {
        let (holder, id) = ((self.incarnation, self.running), self.operation.clone());
        let child = match self.stored().await? {
            Some(child) if self.has_begun(&child) => child,
            _ => self.port().apply(self.context, holder, id, spec).await?,
        };
        self.join(&child, waiter).await.map(|()| child)
    }

    /// Takes more members to the definition that this task has given the child.
    pub async fn go_on(&self, next: &Sequel, waiter: &mut Waiter<'_>) -> Work {
        let is_own = |child: &Context| {
            let stack = child.stack.record();
            stack.operation.task.as_ref() == Some(&self.running.id) && !stack.is_emptied()
        };
        let Some(child) = self.stored().await?.filter(is_own) else {
            return Err(Stop::failed("an action must first apply a template to its child stack"));
        };
        if !self.has_begun(&child) {
            self.port().go_on(&child, self.running, self.operation.clone(), next)?;
        }
        self.join(&child, waiter).await
    }

    /// Does the same to the child, if there is one, and waits for the end.
    pub async fn pass_on(&self, goal: Goal, waiter: &mut Waiter<'_>) -> Work {
        let Some(child) = self.stored().await? else { return Ok(()) };
        if !self.has_begun(&child) {
            if child.stack.record().deleted_at.is_some() {
                return Ok(());
            }
            self.port().pass_on(&child, self.running, self.operation.clone(), goal)?;
        }
        self.join(&child, waiter).await
    }

    /// Why the child's latest operation failed, if this task began that.
    pub async fn failure(&self) -> Work<Option<Failure>> {
        let stack = self.stored().await?.map(|child| child.stack.record());
        let own = stack.filter(|it| it.operation.task.as_ref() == Some(&self.running.id));
        Ok(own.and_then(|stack| stack.failure().cloned()))
    }

    async fn stored(&self) -> Work<Option<Context>> {
        let Some(id) = self.incarnation.record().kept.child.clone() else { return Ok(None) };
        Ok(self.context.tree.stack(&id).await?.map(|stack| self.context.with(stack)))
    }

    fn has_begun(&self, child: &Context) -> bool {
        child.stack.record().operation.id == self.operation
    }

    async fn join(&self, child: &Context, waiter: &mut Waiter<'_>) -> Work {
        self.port().carry_on(child);
        let ended = child.stack.until(|stack| {
            let failure =
                || stack.failure().cloned().unwrap_or_else(|| Failure::new(&stack.reason));
            (!stack.status.is_in_progress()).then(|| stack.status.is_failed().then(failure))
        });
        // The child's deadline is no later, and it can say what was slow.
        let ended = waiter.untimed(ended).await;
        if matches!(ended, Err(Stop::Cancelled))
            && child.stack.record().status.action != Action::Delete
        {
            self.port().cancel(child);
        }
        ended?.map_or(Ok(()), |failure| Err(Stop::Failed(failure)))
    }
}

/// What `get_resource` gives for the resource whose nested template is this stack.
pub(super) async fn reference_of(child: &Context) -> Work<String> {
    Ok(match child.host().ports.children.output(child, REFERENCE_OUTPUT).await? {
        Some(Lookup::Known { value: Value::String(reference), .. }) => reference,
        Some(Lookup::Failed(cause)) => return Err(Stop::failed(cause)),
        _ => child.stack.record().arn(),
    })
}
