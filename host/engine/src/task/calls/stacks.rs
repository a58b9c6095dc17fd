//! The `stacks` import: a resource's one child stack.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cresset_contract::{Fault, Invocation};
use cresset_template::{Lookup, weight};
use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use super::effect::{Effect, Handled, Refusal, refuse};
use super::position::Position;
use crate::error::Stop;
use crate::records::{Goal, ResourceRecord};
use crate::state::{ChildSpec, Compiled, Context, Placed, Sequel, Written};
use crate::task::child::Child;
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::task::{COPIES_OF_AN_ANSWER, FETCHED_AT_ONCE};
use crate::text::{json_size, millis};

impl Run<'_> {
    fn child_operation(&self, position: &Position<'_>) -> Result<Child<'_>, Fault> {
        let running = self.task()?;
        // The journal must lead here before the child can show that it did.
        self.begin(position);
        let operation = running.id.operation(position.number);
        Ok(Child { context: self.context, incarnation: self.incarnation, running, operation })
    }

    pub(super) async fn apply_child(
        &self,
        child: &Value,
        position: &Position<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        let applied = match Sequel::deserialize(child) {
            Ok(next) => self.child_operation(position)?.go_on(&next, waiter).await,
            Err(_) => {
                let spec = ChildSpec::Written(self.plugin, Written::read(child)?);
                self.child_operation(position)?.apply(&spec, waiter).await.map(drop)
            }
        };
        applied.map_err(told_to_plugin)?;
        Ok(Effect::value(self.incarnation.record().kept.child.clone().map(String::from)).urgent())
    }

    pub(super) async fn delete_child(
        &self,
        position: &Position<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        let child = self.child_operation(position)?;
        child.pass_on(Goal::Delete, waiter).await.map_err(told_to_plugin)?;
        Ok(Effect::done().urgent().with(|record, _| record.kept.child = None))
    }

    pub(super) async fn outdated_members(&self, child: &Value) -> Handled {
        let record = self.incarnation.record();
        let properties = self.invocation.properties().pop().unwrap_or(&record.properties);
        let children = self.context.host().ports.children;
        let names =
            children.outdated(self.context, (&record, properties), self.plugin, child.clone());
        Ok(Effect::value(names.await.map_err(told_to_plugin)?))
    }

    /// The child, as a preview under way has foreseen it.
    async fn child(&self) -> Result<Context, Refusal> {
        match self.context.foreseen_child(&self.incarnation.record()).await? {
            Some(child) => Ok(child),
            None => refuse(Fault::NOT_FOUND, "the resource has no child stack"),
        }
    }

    pub(super) async fn read_child(&self) -> Handled {
        let Some(child) = self.context.child(&self.incarnation.record()).await? else {
            return Ok(Effect::done());
        };
        let (stack, compiled) = (child.stack.record(), self.shown_definition(&child).await?);
        let outputs: Vec<_> = compiled.blueprint.outputs().iter().map(|it| &it.name).collect();
        let (mut resources, mut dropped) = (Vec::new(), Vec::new());
        for record in self.members_of(&child).await? {
            let is_member = compiled.resource(&record.name).is_some();
            if is_member { &mut resources } else { &mut dropped }.push(member(&record));
        }
        Ok(Effect::value(json!({
            "id": stack.id,
            "name": stack.name,
            "status": stack.status.to_string(),
            "template": compiled.blueprint.template().to_value(),
            "outputs": outputs,
            "resources": resources,
            "dropped": dropped,
        })))
    }

    /// The members as the operation's moves will leave them, so that the plugin chooses alike
    /// before and after those are made.
    async fn members_of(&self, child: &Context) -> Result<Vec<Arc<ResourceRecord>>, Refusal> {
        let own = child.stack.current_incarnations().into_iter().map(|it| it.record());
        let mut all = Vec::from_iter(own.filter(|record| !child.is_moving(record)));
        let (steering, inside) = (child.steering().unwrap_or_default(), child.destined_path(""));
        let names = steering.destinations().values().filter_map(|path| path.strip_prefix(&inside));
        for name in names.filter(|name| !name.contains('/')) {
            if let Some(Placed { stack, incarnation }) = child.arriving(name).await? {
                all.retain(|record| record.name != name);
                all.push(incarnation.record().renamed(name, &stack.record()).into());
            }
        }
        Ok(all)
    }

    /// An update starts from the child's last committed definition, if its resource starts from
    /// its own committed state. So it chooses members as if no update had failed since.
    async fn shown_definition(&self, child: &Context) -> Result<Arc<Compiled>, Refusal> {
        use Invocation::{Effects, Expand, Plan, Update};
        let (stack, record) = (child.stack.record(), self.incarnation.record());
        let starts_over =
            matches!(self.invocation, Update { .. } | Plan { .. } | Effects { .. } | Expand { .. })
                && record.baseline(self.context.tree.epoch()).is_some_and(|it| it.holder.is_some())
                && self.running.is_none_or(|it| stack.operation.task.as_ref() != Some(&it.id));
        Ok(match stack.last_good.as_ref().filter(|_| starts_over) {
            Some(committed) => child.compile(committed).await?,
            None => child.compiled().await?,
        })
    }

    pub(super) async fn child_output(&self, name: &str) -> Handled {
        let child = self.child().await?;
        match self.context.host().ports.children.output(&child, name).await? {
            Some(lookup) => Ok(Effect::value(self.reveal(lookup)?)),
            None => refuse(Fault::NOT_FOUND, format!("the child stack has no output {name:?}")),
        }
    }

    pub(super) async fn child_attributes(&self, members: &[String], path: &[Value]) -> Handled {
        let (child, children) = (self.child().await?, self.context.host().ports.children);
        let path = Some(path).filter(|path| *path != [Value::Null]);
        let (mut values, services) = (Vec::with_capacity(members.len()), &self.context.services);
        let (mut charge, mut bytes) = (services.account.no_charge(), 0);
        for some in members.chunks(FETCHED_AT_ONCE) {
            if let Some(path) = path {
                let compiled = child.target().await?;
                some.iter().try_for_each(|member| check_attribute(&compiled, member, path))?;
            }
            let lookups = some.iter().map(|member| children.value(&child, member, path));
            for lookup in try_join_all(lookups).await? {
                let value = self.reveal(lookup)?;
                bytes += json_size(&value);
                self.check_limit(
                    bytes,
                    self.plugin.limits.call_bytes,
                    "bytes of members' attributes (call_bytes)",
                )?;
                services
                    .grow(&mut charge, COPIES_OF_AN_ANSWER * weight(&value))
                    .map_err(Stop::from)?;
                values.push(value);
            }
        }
        Ok(Effect::value(values))
    }

    /// A child's value for the plugin. What the plugin builds from a secret is secret too, and
    /// what it builds from an unknown value is unknown.
    fn reveal(&self, lookup: Lookup) -> Result<Value, Fault> {
        match lookup {
            Lookup::Known { value, sensitive } => {
                if sensitive {
                    self.secrets.lock().add(&value);
                }
                Ok(value)
            }
            Lookup::Unknown => {
                self.has_met_unknown.store(true, Relaxed);
                Ok(Value::Null)
            }
            Lookup::Failed(cause) => Err(Fault::new(Fault::FAILED, cause)),
        }
    }

    pub(super) async fn file(&self, name: &str) -> Handled {
        if !self.bound(|bound| bound.is_named(name)) {
            return refuse(Fault::DENIED, format!("the properties do not name the file {name:?}"));
        }
        match self.context.target().await?.library.files().get(name) {
            Some(text) => Ok(Effect::value(text.as_str())),
            None => refuse(Fault::NOT_FOUND, format!("the stack's files do not hold {name:?}")),
        }
    }
}

/// A failed child is the plugin's to deal with. A cancel is not.
fn told_to_plugin(stop: Stop) -> Refusal {
    match stop {
        Stop::Failed(failure) => Fault::new(Fault::FAILED, failure.to_string()).into(),
        stop => stop.into(),
    }
}

fn member(record: &ResourceRecord) -> Value {
    json!({
        "name": record.name,
        "type": record.spec.type_name,
        "status": record.life.status().to_string(),
        "physical_id": record.kept.physical_id,
        "reference": record.reference(),
        "created_at": millis(record.created_at),
        "updated_at": record.life.updated_at().map(millis),
    })
}

/// Refuses an attribute that the member's type does not have, as a template's
/// `get_attr` would be refused.
fn check_attribute(compiled: &Compiled, member: &str, path: &[Value]) -> Result<(), Fault> {
    let (Some(resource), Some(name)) = (compiled.resource(member), path.first()) else {
        return Ok(());
    };
    let (schema, name) = (&resource.schema, name.as_str().unwrap_or_default());
    let is_builtin = name == "show" || name.starts_with("resource.");
    if schema.open_attributes || is_builtin || schema.attributes.contains_key(name) {
        return Ok(());
    }
    let cause = format!("The Referenced Attribute ({member} {name}) is incorrect.");
    Err(Fault::new(Fault::NOT_FOUND, cause))
}
