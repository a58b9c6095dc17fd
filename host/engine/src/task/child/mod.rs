//! Starts operations on a resource's child stack, and waits for them.
//!
//! A child's operation takes its id from the parent's task. So a parent that is
//! resumed finds the operation that it began, and only waits.

mod vouch;

use std::sync::Arc;

use cresset_contract::{Fault, Object};
use cresset_sandbox::ResourceType;
use cresset_template::{Facade, Implementation, Library, ResourceDef};
use serde::Deserialize;
use serde_json::Value;

use super::wait::Waiter;
use crate::error::{Stop, Work};
use crate::operation::{self, Launch};
use crate::records::{
    Definition, Goal, Operation, Parent, ResourceRecord, Running, Source, Task, keys, new_id,
};
use crate::secrets::Secrets;
use crate::state::{Cell, Compiled, Context, Partial, Stack, compile};
use crate::survey::check_child;
use crate::text::{digest, physical_name, split_pointer};
use crate::{Action, Failure, Settings, StackRecord};

/// What a child stack is to hold.
pub(crate) enum ChildSpec<'a> {
    /// The nested template that is the resource's type.
    Template,
    /// What a plugin has written.
    Written {
        plugin: &'a ResourceType,
        text: String,
        parameters: Object,
        timeout_mins: Option<u32>,
    },
}

impl<'a> ChildSpec<'a> {
    /// Reads the argument of `stacks.apply`, or the result of `expand`.
    pub fn of_plugin(child: &Value, plugin: &'a ResourceType) -> Result<Self, Fault> {
        let invalid = |what: &str| Fault::new(Fault::INVALID, format!("a child stack's {what}"));
        let text = match child.get("template") {
            Some(Value::String(text)) => text.clone(),
            Some(template @ Value::Object(_)) => template.to_string(),
            _ => return Err(invalid("template must be an object or a text")),
        };
        let parameters = match child.get("parameters") {
            None | Some(Value::Null) => Object::new(),
            Some(Value::Object(parameters)) => parameters.clone(),
            Some(_) => return Err(invalid("parameters must be an object")),
        };
        let timeout_mins = Option::<u32>::deserialize(&child["timeout_mins"])
            .map_err(|_| invalid("timeout_mins must be a whole number"))?
            .filter(|minutes| *minutes > 0);
        Ok(Self::Written { plugin, text, parameters, timeout_mins })
    }

    /// Refuses a written child that would lend the plugin another type's rights.
    pub fn check_types(&self, child: &Compiled) -> Work {
        match self {
            Self::Written { plugin, .. } => vouch::check_types(plugin, child),
            Self::Template => Ok(()),
        }
    }

    fn timeout_mins(&self) -> Option<u32> {
        match self {
            Self::Written { timeout_mins, .. } => *timeout_mins,
            Self::Template => None,
        }
    }
}

/// What diagnostics call the template that a resource's plugin has written.
pub(crate) fn written_name(resource: &ResourceDef) -> String {
    format!("the child template of {}", resource.name)
}

/// The definition of the child of a resource that has these properties.
pub(crate) fn child_definition(
    parent: &Compiled,
    resource: &ResourceDef,
    record: &ResourceRecord,
    properties: &Object,
    spec: &ChildSpec<'_>,
) -> Work<Definition> {
    let (template, parameters, vouched) = match (spec, &resource.implementation) {
        (ChildSpec::Template, Implementation::Template(file)) => (
            Source::File(file.clone()),
            properties.clone(),
            vouch::by_file(parent, file, properties),
        ),
        (ChildSpec::Written { text, parameters, .. }, _) => {
            let name = written_name(resource);
            let vouched = vouch::by_properties(parent, properties, &record.unvouched);
            (Source::Text { name, text: text.clone() }, parameters.clone(), Some(vouched))
        }
        (ChildSpec::Template, Implementation::Plugin(_)) => {
            return Err(Stop::failed("the resource is no longer a nested template"));
        }
    };
    let mut secrets = Secrets::from(record.secrets.clone());
    secrets.add_at(properties, &record.sensitive);
    let is_secret = |(name, value): &(&String, &Value)| {
        secrets.are_in(value) || record.sensitive.iter().any(|it| split_pointer(it).0 == **name)
    };
    Ok(Definition {
        template,
        sensitive_parameters: parameters.iter().filter(is_secret).map(|it| it.0.clone()).collect(),
        environment: parent.blueprint.child_environment(resource, parameters),
        files: parent.definition.files.clone(),
        facade: Some(Facade {
            metadata: record.template_metadata.clone().into(),
            deletion_policy: record.deletion_policy,
            update_policy: record.update_policy.clone().into(),
        }),
        secrets: secrets.into_texts(),
        vouched,
    })
}

/// Lets a written child keep members as its old definition had them, and gives the
/// files that it then needs: its parent's, and the old ones if such a member names one.
async fn keep_old_members(
    child: &Context,
    definition: &mut Definition,
    library: Arc<Library>,
) -> Work<Arc<Library>> {
    let (Source::Text { text, .. }, Some(vouched)) =
        (&definition.template, &mut definition.vouched)
    else {
        return Ok(library);
    };
    // If the old one no longer compiles, none of its members could be kept.
    let Ok(old) = child.compiled().await else { return Ok(library) };
    let kept = vouch::carried_over(&old, vouched, text);
    let is_lost =
        |name| old.library.files().contains_key(name) && !library.files().contains_key(name);
    let needs_old_files = kept.iter().any(is_lost);
    vouched.extend(kept);
    if !needs_old_files {
        return Ok(library);
    }
    let mut files = old.library.files().clone();
    files.extend(library.files().clone());
    definition.files = digest(&files);
    let key = keys::files(&child.tree.root_id) + &definition.files;
    child.tree.write(|write| write.batch.put(key, &files));
    Ok(Arc::new(Library::new(files, library.limits().clone())))
}

impl StackRecord {
    /// A child has no tags, and only the root rolls back.
    fn nested_settings(&self) -> Settings {
        Settings { timeout_mins: self.settings.timeout_mins, ..Settings::default() }
    }

    /// The first record of the child stack of one of this stack's resources.
    pub(crate) fn nested(&self, resource: &ResourceRecord, id: String) -> Self {
        let mut parents = self.parents.clone();
        parents.push(Parent {
            stack_id: self.id.clone(),
            stack_name: self.name.clone(),
            resource_name: resource.name.clone(),
        });
        let name = physical_name(&self.name, &resource.name, &resource.id);
        let settings = self.nested_settings();
        let owner = (self.owner_id.clone(), self.owner_name.clone());
        let unbegun = Self::unbegun(id, name, self.tenant.clone(), owner, settings);
        Self { root_id: self.root_id.clone(), parents, ..unbegun }
    }
}

/// One operation on the child of a resource that has a task.
pub(super) struct Child<'a> {
    pub context: &'a Context,
    pub cell: &'a Cell,
    pub running: &'a Running,
    /// The id that the child's operation has or is to have.
    pub operation: String,
}

impl Child<'_> {
    /// Creates or updates the child, and waits for the end.
    pub async fn apply(&self, spec: ChildSpec<'_>, waiter: &mut Waiter<'_>) -> Work<Context> {
        let child = match self.stored().await? {
            Some(child) if self.has_begun(&child) => child,
            stored => {
                let live = stored.filter(|child| child.stack.record().deleted_at.is_none());
                self.launch(live, &spec).await?
            }
        };
        self.join(&child, waiter).await.map(|()| child)
    }

    /// Does the same to the child, if there is one, and waits for the end.
    pub async fn pass_on(&self, goal: Goal, waiter: &mut Waiter<'_>) -> Work {
        let Some(child) = self.stored().await? else { return Ok(()) };
        if !self.has_begun(&child) {
            if child.stack.record().deleted_at.is_some() {
                return Ok(());
            }
            operation::launch(&child, Launch::new(self.new_operation(goal)), |_| Ok(()))?;
        }
        self.join(&child, waiter).await
    }

    async fn stored(&self) -> Work<Option<Context>> {
        let Some(id) = self.cell.record().child.clone() else { return Ok(None) };
        Ok(self.context.tree.stack(&id).await?.map(|stack| self.context.with(stack)))
    }

    fn has_begun(&self, child: &Context) -> bool {
        child.stack.record().operation.id == self.operation
    }

    fn new_operation(&self, goal: Goal) -> Operation {
        Operation::new(self.operation.clone(), goal, self.running.deadline)
    }

    /// The child's definition, compiled and checked.
    async fn compile(
        &self,
        (stack, existing): (&StackRecord, Option<&Context>),
        spec: &ChildSpec<'_>,
    ) -> Work<Arc<Compiled>> {
        let (context, record) = (self.context, self.cell.record());
        context.host().options.check_depth(stack.parents.len())?;
        let parent = context.compiled().await?;
        let resource = parent.blueprint.position(&record.name);
        let resource = resource.and_then(|position| parent.blueprint.resources().get(position));
        let resource =
            resource.ok_or_else(|| Stop::failed("the resource has left the template"))?;
        let properties = vouch::newest_properties(&record);
        let mut definition = child_definition(&parent, resource, &record, properties, spec)?;
        let library = match existing {
            Some(child) => keep_old_members(child, &mut definition, parent.library.clone()).await?,
            None => parent.library.clone(),
        };
        let compiled =
            compile(definition, library, stack, &context.access, Partial::default()).await?;
        spec.check_types(&compiled)?;
        if let ChildSpec::Written { plugin, .. } = spec {
            vouch::check_origins(context, &record.name, plugin, &compiled).await?;
        }
        let unstored = || context.with(Arc::new(Stack::new(stack.clone(), [])));
        Box::pin(check_child(&existing.cloned().unwrap_or_else(unstored), &compiled)).await?;
        Ok(compiled)
    }

    async fn launch(&self, existing: Option<Context>, spec: &ChildSpec<'_>) -> Work<Context> {
        let context = self.context;
        let stack = match &existing {
            Some(child) => StackRecord::clone(&child.stack.record()),
            None => context.stack.record().nested(&self.cell.record(), new_id()),
        };
        let compiled = self.compile((&stack, existing.as_ref()), spec).await?;
        context.tree.resize(&stack.id, compiled.blueprint.resources().len())?;

        let (goal, adoption) = match (&existing, &self.running.task, &self.running.goal) {
            (None, Task::Adopt(export), _) => (Goal::Adopt, Some(export.clone())),
            (_, _, goal @ Goal::Restore { .. }) => (goal.clone(), None),
            (None, ..) => (Goal::Create, None),
            (Some(_), _, goal @ (Goal::Update { .. } | Goal::Rollback)) => (goal.clone(), None),
            (Some(_), ..) => (Goal::Update { converge: false }, None),
        };
        let mut settings = context.stack.record().nested_settings();
        let mut operation = self.new_operation(goal);
        if let Some(minutes) = spec.timeout_mins() {
            settings.timeout_mins = Some(minutes);
            operation.deadline = operation.deadline.min(context.host().options.deadline(&settings));
        }
        let launch =
            Launch { adoption, settings: Some(settings), ..Launch::to(operation, compiled) };
        if let Some(child) = existing {
            operation::launch(&child, launch, |_| Ok(()))?;
            return Ok(child);
        }
        // The parent is written first, so that no child is ever without one.
        context.edit(self.cell, |record, _| {
            if record.physical_id.is_none() || record.physical_id == record.child {
                record.physical_id = Some(stack.id.clone());
            }
            record.child = Some(stack.id.clone());
        });
        Ok(operation::launch_nested(context, stack, launch))
    }

    async fn join(&self, child: &Context, waiter: &mut Waiter<'_>) -> Work {
        operation::carry_on(child);
        let ended = child.stack.until(|stack| {
            let failure =
                || stack.failure().cloned().unwrap_or_else(|| Failure::new(&stack.reason));
            (!stack.status.is_in_progress()).then(|| stack.status.is_failed().then(failure))
        });
        // The child's deadline is no later, and it can say what was slow.
        match waiter.untimed(ended).await {
            Ok(None) => Ok(()),
            Ok(Some(failure)) => Err(Stop::Failed(failure)),
            Err(Stop::Failed(cancelled)) => {
                if child.stack.record().status.action != Action::Delete {
                    operation::cancel(child);
                }
                Err(Stop::Failed(cancelled))
            }
            Err(stop) => Err(stop),
        }
    }
}
