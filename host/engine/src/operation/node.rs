//! One resource's turn in an operation.

use std::sync::Arc;

use super::Pass;
use crate::error::{Stop, Work};
use crate::prepare::upgraded;
use crate::records::{ResourceRecord, Task};
use crate::share::{Held, Slot};
use crate::state::{Cell, Context};
use crate::{Action, Failure, task};

/// Holds a resource's name, and a slot to work in.
pub(super) struct Node {
    pub pass: Arc<Pass>,
    pub slot: Slot,
    _name: Held,
}

impl Node {
    /// Waits for a name, and finishes what was left running under it.
    pub async fn enter(pass: Arc<Pass>, name: String, mut slot: Slot) -> Work<Self> {
        let context = &pass.context;
        context.tree.check()?;
        pass.check_wanted()?;
        let held = pass.wait(&mut slot, context.stack.names.lock(&name)).await?;
        task::finish_leftovers(context, &name, &mut slot).await?;
        Ok(Self { pass, slot, _name: held })
    }

    pub fn context(&self) -> &Context {
        &self.pass.context
    }

    /// Whether this operation has dealt with the incarnation already, as it may have
    /// before a crash. If that failed, so does this.
    pub fn has_dealt_with(&self, record: &ResourceRecord) -> Work<bool> {
        if record.operation.as_ref() != Some(&self.pass.operation.id) {
            return Ok(false);
        }
        match &record.cause {
            Some(failure) if record.status.is_failed() => Err(Stop::Failed(failure.clone())),
            _ => Ok(true),
        }
    }

    /// Runs a task on an incarnation, after a change to its record in the same write.
    pub async fn run_with(
        &mut self,
        cell: &Arc<Cell>,
        task: Task,
        change: impl FnOnce(&mut ResourceRecord),
    ) -> Work {
        let Pass { context, operation } = &*self.pass;
        context.tree.write(|write| {
            self.pass.check_wanted()?;
            cell.amend(|record, _| change(record));
            task::begin(context, cell, Some(operation), task, write);
            Ok::<_, Stop>(())
        })?;
        task::finish(context, cell, &mut self.slot).await
    }

    pub async fn run(&mut self, cell: &Arc<Cell>, task: Task) -> Work {
        self.run_with(cell, task, |_| {}).await
    }

    /// Adds an incarnation and runs its first task.
    pub async fn run_new(&mut self, record: ResourceRecord, task: Task) -> Work<Arc<Cell>> {
        let Pass { context, operation } = &*self.pass;
        // Under the write lock, so that a newer operation either sees it or prevents it.
        let cell = context.tree.write(|write| {
            self.pass.check_wanted()?;
            let cell = context.stack.add(record);
            task::begin(context, &cell, Some(operation), task, write);
            Ok::<_, Stop>(cell)
        })?;
        task::finish(context, &cell, &mut self.slot).await.map(|()| cell)
    }

    /// Fails an incarnation without touching it, so that it stays as good as it was.
    pub fn refuse(
        &self,
        target: Result<&Arc<Cell>, ResourceRecord>,
        action: Action,
        failure: Failure,
    ) -> Stop {
        let Pass { context, operation } = &*self.pass;
        context.tree.write(|write| {
            if let Err(superseded) = self.pass.check_wanted() {
                return superseded;
            }
            let cell = target.map_or_else(|record| context.stack.add(record), Arc::clone);
            let failure = cell.amend(|record, _| {
                let is_intact = record.intact || !record.status.is_failed();
                let failure = Failure {
                    message: context.secrets(record).message(&failure.message),
                    ..failure
                };
                task::set_status(context, record, action.failed(), Some(failure.clone()), write);
                record.intact = is_intact;
                record.operation = Some(operation.id.clone());
                failure
            });
            context.save(&cell, &mut write.batch);
            Stop::Failed(failure)
        })
    }
}

/// Moves an incarnation that is at rest to the newest version of its plugin.
pub(crate) async fn upgrade(context: &Context, cell: &Cell) -> Work {
    if let Some(new) = upgraded(context, &cell.record()).await? {
        context.edit(cell, |record, _| {
            (record.driver, record.fingerprint, record.unvouched) =
                (new.driver, new.fingerprint, new.unvouched);
            (record.properties, record.attributes, record.data) =
                (new.properties, new.attributes, new.data);
        });
    }
    Ok(())
}
