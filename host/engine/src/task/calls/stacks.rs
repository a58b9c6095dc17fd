//! The `stacks` import: a resource's one child stack.

use cresset_contract::Fault;
use cresset_template::Lookup;
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{Effect, Handled, Refusal, Turn, refuse};
use crate::error::Stop;
use crate::evaluate::{FETCHED_AT_ONCE, attribute, output, reference};
use crate::records::{Goal, ResourceRecord};
use crate::state::Context;
use crate::survey;
use crate::task::child::{Child, ChildSpec};
use crate::task::run::Run;
use crate::task::wait::{CANCELLED, Waiter};
use crate::text::millis;

impl Run<'_> {
    fn child_operation(&self, turn: &Turn<'_>) -> Result<Child<'_>, Fault> {
        let running = self.task()?;
        // The journal must lead here before the child can show that it did.
        self.begin(turn);
        let operation = format!("{}/{}", running.id, turn.number);
        Ok(Child { context: self.context, cell: self.cell, running, operation })
    }

    pub(super) async fn apply_child(
        &self,
        child: &Value,
        turn: &Turn<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        let spec = ChildSpec::of_plugin(child, self.plugin)?;
        self.child_operation(turn)?.apply(spec, waiter).await.map_err(told_to_plugin)?;
        Ok(Effect::value(self.cell.record().child.clone()).urgent())
    }

    pub(super) async fn delete_child(&self, turn: &Turn<'_>, waiter: &mut Waiter<'_>) -> Handled {
        self.child_operation(turn)?.pass_on(Goal::Delete, waiter).await.map_err(told_to_plugin)?;
        Ok(Effect::done().urgent().with(|record, _| record.child = None))
    }

    async fn child(&self) -> Result<Context, Refusal> {
        match self.context.child(&self.cell.record()).await? {
            Some(child) => Ok(child),
            None => refuse(Fault::NOT_FOUND, "the resource has no child stack"),
        }
    }

    pub(super) async fn read_child(&self) -> Handled {
        let Some(child) = self.context.child(&self.cell.record()).await? else {
            return Ok(Effect::done());
        };
        let (stack, compiled) = (child.stack.record(), child.compiled().await?);
        let outputs: Vec<_> = compiled.blueprint.outputs().iter().map(|it| &it.name).collect();
        let cells = child.stack.current_cells();
        let resources: Vec<_> = cells.iter().map(|cell| member(&cell.record())).collect();
        Ok(Effect::value(json!({
            "id": stack.id,
            "name": stack.name,
            "status": stack.status.to_string(),
            "template": compiled.blueprint.template().to_value(),
            "outputs": outputs,
            "resources": resources,
        })))
    }

    pub(super) async fn child_output(&self, name: &str) -> Handled {
        let child = self.child().await?;
        match output(&child, &*child.compiled().await?, name).await? {
            Some(lookup) => Ok(Effect::value(self.reveal(lookup)?)),
            None => refuse(Fault::NOT_FOUND, format!("the child stack has no output {name:?}")),
        }
    }

    pub(super) async fn child_attributes(&self, members: &[String], path: &[Value]) -> Handled {
        let child = self.child().await?;
        if path == [Value::Null] {
            let references = members.iter().map(|member| self.reveal(reference(&child, member)));
            return Ok(Effect::value(references.collect::<Result<Vec<_>, _>>()?));
        }
        let compiled = child.compiled().await?;
        let mut values = Vec::with_capacity(members.len());
        for some in members.chunks(FETCHED_AT_ONCE) {
            for member in some {
                check_attribute(&compiled.blueprint, member, path)?;
            }
            let lookups = try_join_all(some.iter().map(|member| attribute(&child, member, path)));
            for lookup in lookups.await? {
                values.push(self.reveal(lookup)?);
            }
        }
        Ok(Effect::value(values))
    }

    /// A child's value for the plugin. What the plugin builds from a secret is secret too.
    fn reveal(&self, lookup: Lookup) -> Result<Value, Fault> {
        match lookup {
            Lookup::Known { value, sensitive } => {
                if sensitive {
                    self.secrets.lock().add(&value);
                }
                Ok(value)
            }
            Lookup::Unknown => Ok(Value::Null),
            Lookup::Failed(cause) => Err(Fault::new(Fault::FAILED, cause)),
        }
    }

    pub(super) async fn file(&self, name: &str) -> Handled {
        if !self.bound(|bound| bound.is_named(name)) {
            return refuse(Fault::DENIED, format!("the properties do not name the file {name:?}"));
        }
        match survey::files(self.context).await?.files().get(name) {
            Some(text) => Ok(Effect::value(text.as_str())),
            None => refuse(Fault::NOT_FOUND, format!("the stack's files do not hold {name:?}")),
        }
    }
}

/// A failed child is the plugin's to deal with. A cancel is not.
fn told_to_plugin(stop: Stop) -> Refusal {
    match stop {
        Stop::Failed(failure) if !failure.path.is_empty() || failure.message != CANCELLED => {
            Fault::new(Fault::FAILED, failure.to_string()).into()
        }
        stop => stop.into(),
    }
}

fn member(record: &ResourceRecord) -> Value {
    json!({
        "name": record.name,
        "type": record.type_name,
        "status": record.status.to_string(),
        "physical_id": record.physical_id,
        "reference": record.reference(),
        "created_at": millis(record.created_at),
        "updated_at": record.updated_at.map(millis),
    })
}

/// Refuses an attribute that the member's type does not have, as a template's
/// `get_attr` would be refused.
fn check_attribute(
    blueprint: &cresset_template::Blueprint,
    member: &str,
    path: &[Value],
) -> Result<(), Fault> {
    let resource = blueprint.position(member).and_then(|at| blueprint.resources().get(at));
    let (Some(resource), Some(name)) = (resource, path.first()) else { return Ok(()) };
    let (schema, name) = (&resource.schema, name.as_str().unwrap_or_default());
    let is_builtin = name == "show" || name.starts_with("resource.");
    if schema.open_attributes || is_builtin || schema.attributes.contains_key(name) {
        return Ok(());
    }
    let cause = format!("The Referenced Attribute ({member} {name}) is incorrect.");
    Err(Fault::new(Fault::NOT_FOUND, cause))
}
