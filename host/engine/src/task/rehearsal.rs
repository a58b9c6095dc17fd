//! Finds out what an import would come to, on a record that is never stored.

use std::sync::atomic::Ordering::Relaxed;

use cresset_contract::{Export, Invocation, Object, Outcome};
use cresset_sandbox::ResourceType;
use serde_json::{Value, json};

use super::by_itself;
use super::perform::adoption;
use super::query::{TIMEOUT_MS, parse};
use super::run::Run;
use super::wait::Waiter;
use crate::error::{Stop, Work};
use crate::plan::Observed;
use crate::records::{ResourceRecord, Task, Transition};
use crate::state::{Context, Incarnation};
use crate::text::now;

/// Nothing is known of an object but its id, unless the resource has owned it before.
fn export_of(context: &Context, name: &str, id: &str) -> Value {
    let mut named = context.stack.named(name).into_iter().map(|it| it.record());
    let reader = named.find(|it| it.spec.external_id.as_deref() == Some(id));
    let data = reader.map(|it| it.history.former_data.clone()).unwrap_or_default();
    json!({"resource_id": id, "resource_data": data})
}

/// The task with which a resource takes over an object.
pub(crate) fn import_task(context: &Context, name: &str, id: &str) -> Task {
    Task::Adopt(export_of(context, name, id))
}

/// The record that an untouched one would be after importing an object. It changes nothing.
pub(crate) async fn rehearse_import(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
    id: &str,
) -> Work<ResourceRecord> {
    let mut begun = record.clone();
    let export = export_of(context, &record.name, id);
    begun.life.apply(Transition::Begin(by_itself(context, Task::Adopt(export.clone())).into()))?;
    begun.history.born = context.tree.epoch();
    let mut invocation = adoption(record.properties.clone(), &export, &plugin.manifest)?;
    loop {
        let incarnation = Incarnation::new(begun.clone());
        let mut run = Run::new(context, &incarnation, plugin, &invocation, None);
        run.is_rehearsal = true;
        let result = ask(&run).await?.map_err(|fault| run.scrub(&fault.message));
        let needs_to_write = run.has_tried_to_change.load(Relaxed);
        match (result, &mut invocation) {
            (Ok(value), _) => {
                let Outcome { reference, attributes } = parse(value, "import-existing")?;
                let mut record = ResourceRecord::clone(&incarnation.record());
                (record.kept.reference, record.kept.attributes) = (reference, attributes);
                record.life.apply(Transition::Succeed(None))?;
                return Ok(record);
            }
            // Reading it as an external object is then the closest that changes nothing.
            (Err(_), Invocation::ImportExisting { source, .. })
                if needs_to_write && source["external"] == false =>
            {
                source["external"] = true.into();
                begun.ledger = incarnation.record().ledger.clone();
            }
            (Err(cause), _) => return Err(Stop::failed(cause)),
        }
    }
}

/// The live values in which an object differs from a record's properties, as its plugin gives them
/// for a template that is to hold all of these objects.
pub(crate) async fn describe(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
    ids: &[String],
) -> Work<Object> {
    if !plugin.manifest.has(Export::Observe) {
        return Ok(Object::new());
    }
    // No property names the object yet, so its id must give the right to read it.
    let mut named = record.clone();
    named.spec.external_id.clone_from(&record.kept.physical_id);
    let incarnation = Incarnation::new(named);
    let invocation = Invocation::Observe { properties: record.properties.clone() };
    let mut run = Run::new(context, &incarnation, plugin, &invocation, None);
    run.described = Some(ids);
    let seen: Option<Observed> = parse(ask(&run).await??, "observe")?;
    Ok(seen.unwrap_or_default().properties)
}

async fn ask(run: &Run<'_>) -> Work<cresset_contract::Answer> {
    run.invoke(&mut Waiter::new(run.context, run.incarnation, now() + TIMEOUT_MS, None)).await
}
