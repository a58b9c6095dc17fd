//! Starts operations on child stacks and reads their values, for the tasks of their holders.

use std::sync::Arc;

use async_trait::async_trait;
use cresset_contract::Object;
use cresset_sandbox::ResourceType;
use cresset_template::Lookup;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::heritage::is_moving;
use super::lifecycle::{self, Launch};
use super::run::{carry_on, launch};
use crate::assess::harm;
use crate::error::{Error, Stop, Work};
use crate::ids::OperationId;
use crate::records::{Goal, Operation, Provenance, ResourceRecord, Running, StackRecord, Task};
use crate::state::{
    ChildSpec, Children, Compiled, Context, Incarnation, Partial, Sequel, Stack, compile,
};
use crate::{evaluate, nesting, survey, task};

/// The engine's side of the [`Children`] port.
pub(crate) struct Nested;

#[async_trait]
impl Children for Nested {
    async fn apply(
        &self,
        context: &Context,
        (incarnation, running): (&Incarnation, &Running),
        id: OperationId,
        spec: &ChildSpec<'_>,
    ) -> Work<Context> {
        check_batch(context, running, spec.written().is_some_and(|written| written.commits))?;
        let record = incarnation.record();
        let existing = context.child(&record).await?;
        let stack = match (&existing, &running.task) {
            (Some(child), _) => StackRecord::clone(&child.stack.record()),
            (None, Task::Adopt(export)) if is_moving(context) => {
                context.stack.record().nested(&record).like_export(export)
            }
            (None, _) => context.stack.record().nested(&record),
        };
        let compiled = checked(context, &record, (&stack, existing.as_ref()), spec).await?;
        let is_final =
            running.cause.operation.is_none() || spec.written().is_some_and(|it| it.commits);
        if let Some(child) = existing.as_ref().filter(|_| is_final) {
            check_dropped(child, &compiled).await?;
        }
        context.tree.resize(&stack.id, compiled.blueprint.resources().len())?;
        let begun = launch_for(context, (running, id), existing.is_some(), spec, compiled);
        if let Some(child) = existing {
            let notice = task::resizing_notice((context, &child), (&record, &running.task), None);
            launch(&child, begun, |(stack, write)| {
                let is_first = stack.operation.task.as_ref() != Some(&running.id);
                write.notices.extend(notice.filter(|_| is_first));
                Ok(())
            })?;
            return Ok(child);
        }
        // The parent is written first, so that no child is ever without one.
        context.edit(incarnation, |record| {
            let kept = &mut record.kept;
            if kept.physical_id.is_none() || kept.physical_id.as_deref() == kept.child.as_deref() {
                kept.physical_id = Some(stack.id.to_string());
            }
            kept.child = Some(stack.id.clone());
        });
        let child = context.with(context.tree.insert(Stack::new(stack)));
        context.tree.write(|write| lifecycle::store_new(&child.stack, begun, write));
        Ok(child)
    }

    fn go_on(&self, child: &Context, running: &Running, id: OperationId, next: &Sequel) -> Work {
        check_batch(child, running, next.commits)?;
        let mut operation = operation_of(child, running, id, later_goal(running));
        operation.commits = next.commits || running.cause.operation.is_none();
        operation.deadline = operation.deadline.min(child.stack.record().operation.deadline);
        (operation.only, operation.is_sequel) = (Some(next.only.clone()), true);
        Ok(launch(child, Launch::new(operation), |_| Ok(()))?)
    }

    fn pass_on(&self, child: &Context, running: &Running, id: OperationId, goal: Goal) -> Work {
        Ok(launch(child, Launch::new(operation_of(child, running, id, goal)), |_| Ok(()))?)
    }

    fn carry_on(&self, child: &Context) {
        carry_on(child);
    }

    fn cancel(&self, child: &Context) {
        lifecycle::cancel(child);
    }

    async fn output(&self, child: &Context, name: &str) -> Work<Option<Lookup>> {
        let (own, name) = (child.clone(), name.to_owned());
        apart(child, async move { evaluate::output(&own, &*own.target().await?, &name).await })
            .await
    }

    async fn value(&self, child: &Context, member: &str, path: Option<&[Value]>) -> Work<Lookup> {
        let Some(path) = path else { return evaluate::reference(child, member).await };
        let (own, member, path) = (child.clone(), member.to_owned(), path.to_vec());
        apart(child, async move { evaluate::attribute(&own, &member, &path).await }).await
    }

    async fn outdated(
        &self,
        context: &Context,
        holder: (&ResourceRecord, &Object),
        plugin: &ResourceType,
        child: Value,
    ) -> Work<Vec<String>> {
        survey::outdated(context, holder, plugin, child).await
    }
}

/// Runs an evaluation as a task of its own. Otherwise each level of nested groups would add its
/// plugin's whole call to one thread's stack.
async fn apart<T: Send + 'static>(
    context: &Context,
    work: impl Future<Output = Work<T>> + Send + 'static,
) -> Work<T> {
    let ended = AbortOnDropHandle::new(tokio::spawn(context.services.account.pace(work))).await;
    ended.map_err(|error| Stop::Interrupted(Error::Internal(error.to_string())))?
}

/// Refuses a definition that drops a protected member, where no plan of the root stack comes first.
async fn check_dropped(child: &Context, compiled: &Compiled) -> Work {
    for member in child.stack.current_incarnations() {
        if compiled.resource(&member.name).is_none()
            && let Some(path) = harm::guarded_within(child, &member.record()).await?
        {
            return Err(Stop::failed(harm::refusal(&path, "delete")));
        }
    }
    Ok(())
}

fn check_batch(context: &Context, running: &Running, commits: bool) -> Work {
    let has_failed = context.root().is_some_and(|root| {
        running.cause.origin.as_ref() == Some(&root.operation.id) && root.status.is_failed()
    });
    if has_failed && commits {
        return Err(Stop::failed("no further batch is begun, since the update has failed"));
    }
    Ok(())
}

/// The goal of a task's operation on a child that is stored.
fn later_goal(running: &Running) -> Goal {
    match &running.cause.goal {
        goal @ (Goal::Update { .. } | Goal::Rollback | Goal::Restore { .. }) => goal.clone(),
        _ => Goal::Update { converge: false },
    }
}

/// A child's operation, which leaves the commit to the root stack.
fn operation_of(context: &Context, running: &Running, id: OperationId, goal: Goal) -> Operation {
    let root = context.root().filter(|_| running.cause.origin.is_some());
    let author = root.and_then(|root| root.operation.provenance.author.clone());
    Operation {
        provenance: Provenance { author, ..Provenance::default() },
        task: Some(running.id.clone()),
        origin: running.cause.origin.clone(),
        commits: false,
        ..Operation::new(id, goal, running.cause.deadline)
    }
}

/// The operation that takes a child, stored or not, to a definition.
fn launch_for(
    context: &Context,
    (running, id): (&Running, OperationId),
    is_stored: bool,
    spec: &ChildSpec<'_>,
    compiled: Arc<Compiled>,
) -> Launch {
    let (goal, adoption) = match (is_stored, &running.task, &running.cause.goal) {
        (false, Task::Adopt(export), _) => (Goal::Adopt, Some(export.clone())),
        (_, _, goal @ Goal::Restore { .. }) => (goal.clone(), None),
        (false, ..) => (Goal::Create, None),
        (true, ..) => (later_goal(running), None),
    };
    let mut settings = context.stack.record().nested_settings();
    let mut operation = operation_of(context, running, id, goal);
    if let Some(written) = spec.written() {
        // No operation of the root stack follows a signal, so no one else would commit.
        operation.commits = written.commits || running.cause.operation.is_none();
        operation.held.clone_from(&written.held);
        operation.only.clone_from(&written.only);
        if written.timeout_mins.is_some() {
            settings.timeout_mins = written.timeout_mins;
            operation.deadline = operation.deadline.min(context.host().options.deadline(&settings));
        }
    }
    Launch { adoption, settings: Some(settings), ..Launch::to(operation, compiled) }
}

/// The definition of a resource's child, compiled and checked.
async fn checked(
    context: &Context,
    record: &ResourceRecord,
    (stack, existing): (&StackRecord, Option<&Context>),
    spec: &ChildSpec<'_>,
) -> Work<Arc<Compiled>> {
    context.host().options.check_depth(stack.parents.len())?;
    let parent = context.compiled().await?;
    let resource = parent.resource(&record.name);
    let resource = resource.ok_or_else(|| Stop::failed("the resource has left the template"))?;
    let properties = record.newest_properties();
    let mut definition = nesting::child_definition(&parent, resource, record, properties, spec)?;
    let library = match existing {
        Some(child) => {
            nesting::keep_old_members(child, &mut definition, parent.library.clone()).await?
        }
        None => parent.library.clone(),
    };
    let compiled =
        compile(definition, library, stack, &context.services, Partial::default()).await?;
    compiled.charge_to(&context.services)?;
    nesting::check_types(spec, &compiled)?;
    if let ChildSpec::Written(plugin, _) = spec {
        nesting::check_origins(context, &record.name, plugin, &compiled).await?;
    }
    let unstored = || context.with(Arc::new(Stack::new(stack.clone())));
    Box::pin(survey::check_child(&existing.cloned().unwrap_or_else(unstored), &compiled)).await?;
    Ok(compiled)
}
