//! Brings each resource of a definition in line with it.

use std::sync::Arc;

use cresset_contract::{Change, Export, Message};
use cresset_template::{Hook, ResourceDef};
use serde_json::Value;

use super::node::{Node, upgrade};
use super::{Pass, cleanup, lifecycle, order};
use crate::error::{Stop, Work};
use crate::evaluate::Sight;
use crate::graph::Graph;
use crate::plan::{Plan, plan, predecessor, wanted_again};
use crate::prepare::{Prepared, driver_of, plugin_of, prepare};
use crate::records::{Driver, Goal, Handover, ResourceRecord, Standing, Task, keys};
use crate::state::{Cell, Compiled, Context};
use crate::{Action, Failure, inbox, snapshot, task};

/// What all nodes of one walk share.
struct Target {
    compiled: Arc<Compiled>,
    graph: Graph,
    /// The export that is being adopted.
    adoption: Option<Value>,
}

pub(super) async fn converge_all(pass: &Arc<Pass>, compiled: &Arc<Compiled>) -> Work {
    let context = &pass.context;
    let adoption = match pass.operation.goal {
        Goal::Adopt => context.host().store.get(&keys::adoption(&context.stack.id)).await?,
        _ => None,
    };
    if pass.operation.goal == Goal::Rollback {
        lifecycle::describe(pass, compiled)?;
    }
    let resources = compiled.blueprint.resources();
    context.tree.resize(&context.stack.id, resources.len())?;
    let graph = order::graph(context, compiled).await?;
    let target = Arc::new(Target { compiled: compiled.clone(), graph, adoption });
    let shared = target.clone();
    let work = move |node, position: usize| {
        let target = shared.clone();
        async move {
            let resource = &target.compiled.blueprint.resources()[position];
            Turn { node, target: &target, resource, position, is_forbidden: false }.converge().await
        }
    };
    pass.walk(&target.graph, |position| resources[position].name.clone(), work).await
}

struct Turn<'a> {
    node: Node,
    target: &'a Target,
    resource: &'a ResourceDef,
    position: usize,
    /// Its plan [is forbidden](Plan::is_forbidden).
    is_forbidden: bool,
}

impl Turn<'_> {
    fn context(&self) -> &Context {
        self.node.context()
    }

    fn current(&self) -> Option<Arc<Cell>> {
        self.context().stack.current(&self.resource.name)
    }

    async fn converge(mut self) -> Work {
        let cell = match self.current() {
            Some(cell) if self.node.has_dealt_with(&cell.record())? => cell,
            _ => match Box::pin(self.reach()).await {
                Err(Stop::Failed(failure)) => return Err(self.record_failure(failure)),
                reached => reached?,
            },
        };
        self.restore(&cell).await?;
        let record = cell.record();
        if self.node.has_dealt_with(&record)? {
            let hook = if record.status.action == Action::Update {
                Hook::PostUpdate
            } else {
                Hook::PostCreate
            };
            self.node.pause_at(hook, &self.resource.hooks, &record).await?;
        }
        Ok(())
    }

    /// Makes sure that a failure shows on the resource, even if no task ran. As in Heat,
    /// a forbidden change shows only as an event.
    fn record_failure(&self, failure: Failure) -> Stop {
        let current = self.current();
        match &current {
            Some(cell) if self.node.has_dealt_with(&cell.record()).is_err() => {
                Stop::Failed(failure)
            }
            Some(cell) if self.is_forbidden => {
                let (context, status) = (self.context(), Action::Update.failed());
                let (stack, reason) = (context.stack.record(), failure.to_string());
                context
                    .tree
                    .write(|write| write.resource_event(&stack, &cell.record(), status, reason));
                Stop::Failed(failure)
            }
            Some(cell) if cell.record().made => self.node.refuse(Ok(cell), Action::Update, failure),
            Some(cell) => self.node.refuse(Ok(cell), Action::Create, failure),
            None => self.node.refuse(Err(self.unbegun()), Action::Create, failure),
        }
    }

    fn unbegun(&self) -> ResourceRecord {
        let plugin = plugin_of(self.context(), self.resource).ok().flatten();
        ResourceRecord::new(
            &self.resource.name,
            &self.resource.type_name,
            driver_of(plugin.as_ref()),
        )
    }

    async fn reach(&mut self) -> Work<Arc<Cell>> {
        let hooks = &self.resource.hooks;
        match self.current().map(|cell| cell.record()).filter(|record| record.made) {
            Some(record) => self.node.pause_at(Hook::PreUpdate, hooks, &record).await?,
            None if !hooks.is_empty() => {
                self.node.pause_at(Hook::PreCreate, hooks, &self.unbegun()).await?
            }
            None => {}
        }
        if self.node.pass.operation.goal == Goal::Rollback {
            self.revive(predecessor(self.context(), &self.resource.name, |_| true)).await?;
        }
        if let Some(cell) = self.current() {
            upgrade(self.context(), &cell).await?;
        }
        let prepared = self.prepare().await?;
        self.revive(wanted_again(self.context(), &self.resource.name, &prepared)).await?;
        match self.current() {
            Some(cell) => self.change(cell, &prepared).await,
            None => self.create(&prepared).await,
        }
    }

    async fn prepare(&self) -> Work<Prepared> {
        let existing = self.current().map(|cell| cell.record());
        let compiled = &self.target.compiled;
        Ok(prepare(self.context(), compiled, self.resource, Sight::Live, existing.as_deref())
            .await??)
    }

    /// Makes an earlier incarnation, if there is one, the current one again.
    async fn revive(&mut self, earlier: Option<Arc<Cell>>) -> Work {
        let Some(earlier) = earlier else { return Ok(()) };
        if let Some(current) = self.current() {
            self.retire(&current).await?;
        }
        self.context().edit(&earlier, |record, _| record.standing = Standing::Current);
        upgrade(self.context(), &earlier).await
    }

    /// Has an incarnation make way for another. It is deleted once the update has succeeded.
    async fn retire(&mut self, cell: &Arc<Cell>) -> Work {
        let record = cell.record();
        let can_prepare = match &record.driver {
            Driver::Plugin(pin) => self
                .context()
                .pinned(pin)
                .await
                .is_ok_and(|it| it.manifest.has(Export::PrepareReplace)),
            Driver::Template => false,
        };
        if can_prepare && !record.is_untouched() && record.handover != Handover::Done {
            self.node
                .run_with(cell, Task::PrepareReplace, |record| record.handover = Handover::Begun)
                .await?;
        }
        self.context().edit(cell, |record, _| {
            (record.standing, record.handover) = (Standing::Replaced, Handover::Done);
        });
        Ok(())
    }

    async fn change(&mut self, cell: Arc<Cell>, prepared: &Prepared) -> Work<Arc<Cell>> {
        let record = cell.record();
        let goal = &self.node.pass.operation.goal;
        let is_back =
            *goal == Goal::Rollback && record.handover != Handover::None && record.child.is_none();
        let plan = if is_back && record.fingerprint == prepared.fingerprint && !record.is_broken() {
            // Even a type that is replaced at every update is not replaced by a rollback.
            Plan::unchanged()
        } else {
            let converge = *goal == Goal::Update { converge: true };
            plan(self.context(), self.resource, &record, prepared, converge).await?
        };
        self.is_forbidden = plan.is_forbidden;
        match plan.verdict.change {
            Change::Refuse => return Err(Stop::failed(plan.verdict.reason.unwrap_or_default())),
            Change::Replace | Change::ReplaceDeleteFirst => {
                self.node.pause_at(Hook::PreCreate, &self.resource.hooks, &self.unbegun()).await?;
                match plan.verdict.change {
                    Change::Replace => self.retire(&cell).await?,
                    _ => cleanup::delete(&mut self.node, &cell).await?,
                }
                return self.create(prepared).await;
            }
            Change::Unchanged | Change::InPlace | Change::Destructive => {}
        }
        if record.handover != Handover::None {
            self.node.run(&cell, Task::UndoReplace).await?;
        }
        let is_restated = plan.is_nominal && plan.verdict.change != Change::Unchanged;
        if !plan.is_nominal {
            self.update(&cell, prepared, plan).await?;
        }
        self.settle(&cell, prepared, is_restated);
        Ok(cell)
    }

    async fn create(&mut self, prepared: &Prepared) -> Work<Arc<Cell>> {
        let mut record = prepared.incarnate(&self.target.compiled, self.resource);
        record.requires = self.requires();
        let task = match (&record.external_id, &self.target.adoption) {
            (Some(id), _) => {
                record.physical_id = Some(id.clone());
                Task::Borrow
            }
            (None, Some(export)) => Task::Adopt(adopted(export, prepared, &mut record)?),
            (None, None) => Task::Create,
        };
        self.node.run_new(record, task).await
    }

    async fn update(&mut self, cell: &Arc<Cell>, prepared: &Prepared, plan: Plan) -> Work {
        let (compiled, resource, requires) =
            (&self.target.compiled, self.resource, self.requires());
        let has_new_metadata = cell.record().template_metadata != prepared.metadata;
        let task = Task::Update { observed: plan.observed, new: prepared.draft.values.clone() };
        // Until it has succeeded, it may be using both old and new dependencies.
        let in_between = |record: &mut ResourceRecord| {
            prepared.describe(compiled, resource, record);
            record.fingerprint = None;
            record.requires.retain(|id| !requires.contains(id));
            record.requires.extend(requires);
        };
        self.node.run_with(cell, task, in_between).await?;
        if has_new_metadata && cell.record().deployments_to.is_some() {
            let message = Message { source: inbox::DEPLOYMENTS.to_owned(), body: Value::Null };
            inbox::deliver(self.context(), cell, &message).ok();
        }
        Ok(())
    }

    /// Records that an incarnation is what the template asks, if that is news.
    fn settle(&self, cell: &Cell, prepared: &Prepared, is_restated: bool) {
        let (old, requires) = (cell.record(), self.requires());
        let settle = |record: &mut ResourceRecord| {
            prepared.describe(&self.target.compiled, self.resource, record);
            record.fingerprint.clone_from(&prepared.fingerprint);
            record.requires.clone_from(&requires);
            if record.properties != prepared.draft.values {
                record.properties.clone_from(&prepared.draft.values);
            }
        };
        let mut new = ResourceRecord::clone(&old);
        settle(&mut new);
        if new == *old && !old.status.is_failed() && !is_restated {
            return;
        }
        self.context().edit(cell, |record, write| {
            settle(record);
            if is_restated {
                task::set_status(self.context(), record, Action::Update.in_progress(), None, write);
                record.operation = Some(self.node.pass.operation.id.clone());
            }
            if is_restated || record.status.is_failed() {
                task::set_status(self.context(), record, Action::Update.complete(), None, write);
            }
        });
    }

    /// The ids of the incarnations that this resource depends on.
    fn requires(&self) -> Vec<String> {
        let resources = self.target.compiled.blueprint.resources();
        let before =
            self.target.graph.before(self.position).iter().filter_map(|at| resources.get(*at));
        before
            .filter_map(|other| Some(self.context().stack.current(&other.name)?.id.clone()))
            .collect()
    }

    /// In a restore, puts back what the snapshot saved of this resource.
    async fn restore(&mut self, cell: &Arc<Cell>) -> Work {
        let operation = &self.node.pass.operation;
        let Goal::Restore { snapshot } = &operation.goal else { return Ok(()) };
        if cell.record().restored_by.as_ref() == Some(&operation.id) {
            return Ok(());
        }
        match snapshot::restore_task(self.context(), snapshot, &cell.record()).await? {
            Some(task) => self.node.run(cell, task).await,
            None => Ok(()),
        }
    }
}

/// A resource's part of an export. What the export says of it goes into the record.
fn adopted(export: &Value, prepared: &Prepared, record: &mut ResourceRecord) -> Work<Value> {
    let entry = export.get("resources").and_then(|resources| resources.get(&record.name));
    let entry = entry.filter(|entry| entry.is_object());
    let entry = entry.ok_or_else(|| Stop::failed("the export says nothing of this resource"))?;
    record.physical_id = entry.get("resource_id").and_then(Value::as_str).map(str::to_owned);
    if prepared.plugin.as_ref().is_some_and(|plugin| !plugin.manifest.has(Export::ImportExisting)) {
        record.data =
            entry.get("resource_data").and_then(Value::as_object).cloned().unwrap_or_default();
    }
    Ok(entry.clone())
}
