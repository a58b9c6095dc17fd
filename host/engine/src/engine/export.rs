//! A stack in the form of Heat's abandon data, which either engine can adopt.

use std::sync::Arc;

use cresset_contract::Object;
use cresset_store::Scan;
use cresset_template::Library;
use serde_json::{Value, json};

use super::Engine;
use super::commands::Command;
use crate::caller::Caller;
use crate::error::Result;
use crate::records::{Definition, Event, ResourceRecord, Snapshot, StackRecord, Standing, keys};
use crate::state::Context;
use crate::status::Status;
use crate::{snapshot, software};

impl Engine {
    /// All that is needed to adopt a stack elsewhere, secrets included.
    pub async fn export(&self, stack: &StackRecord) -> Result<Value> {
        super::apart::check_is_whole(stack)?;
        export(&self.open(stack, None).await?).await
    }

    /// Begins to forget a stack and leave its cloud objects as they are, and gives its export.
    /// It is refused if anything happens to the stack between the two. Whoever has an export
    /// already passes the sequence of the last event from before that one.
    pub async fn abandon(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        exported_after: Option<u64>,
    ) -> Result<Value> {
        let newest = Scan::prefix(keys::events(&stack.root_id)).reverse().limit(1);
        let newest = self.host.store.scan::<Event>(newest).await?.pop();
        let exported_after =
            exported_after.unwrap_or(newest.map_or(0, |(_, event)| event.sequence));
        let export = self.export(stack).await?;
        self.order(caller, stack, Command::Abandon { exported_after }).await?;
        Ok(export)
    }

    /// A snapshot, and what it saved in the form of an export, without parameter values.
    pub async fn snapshot_export(
        &self,
        stack: &StackRecord,
        id: &str,
    ) -> Result<(Snapshot, Value)> {
        let context = self.open(stack, None).await?;
        let snapshot = snapshot::get(&context, id).await?;
        let mut resources = Object::new();
        for part in snapshot::parts(&context, &snapshot.id) {
            let record = part.record();
            let Standing::Saved { saved, .. } = record.life.standing() else { continue };
            let name = record.name.split_once('/').map_or("", |(_, path)| path);
            resources.insert(name.to_owned(), entry(name, &record, *saved.clone(), Object::new()));
        }
        let (mut definition, library) = context.sources_of(&snapshot.definition).await?;
        definition.environment.parameters.clear();
        definition.environment.parameter_defaults.clear();
        let export = outline(&context, (definition, library), snapshot.status, resources)?;
        Ok((snapshot, export))
    }
}

async fn export(context: &Context) -> Result<Value> {
    let stack = context.stack.record();
    let mut resources = Object::new();
    for incarnation in context.stack.current_incarnations() {
        let record = incarnation.record();
        let exported = match context.child(&record).await? {
            Some(child) => {
                let mut exported = Box::pin(export(&child)).await?;
                exported["resource_data"] = record.kept.data.clone().into();
                exported["type"] = record.spec.type_name.as_str().into();
                exported
            }
            None => {
                let metadata = software::metadata(context.host(), &stack.tenant, &record).await?;
                entry(&record.name, &record, record.kept.data.clone().into(), metadata)
            }
        };
        resources.insert(record.name.clone(), exported);
    }
    outline(context, context.sources().await?, stack.status, resources)
}

fn outline(
    context: &Context,
    (definition, library): (Definition, Arc<Library>),
    status: Status,
    resources: Object,
) -> Result<Value> {
    let stack = context.stack.record();
    // Nested stacks share the root's files, so they stand once.
    let files = stack.parent().is_none().then(|| library.files());
    let mut environment = definition.environment.clone();
    environment.resource_registry.entry("resources").or_insert_with(|| json!({}));
    Ok(json!({
        "name": stack.name,
        "id": stack.id,
        "action": status.action.as_str(),
        "status": status.state.as_str(),
        "template": definition.parse(&library)?.to_value(),
        "environment": environment,
        "files": files.cloned().unwrap_or_default(),
        "resources": resources,
        "project_id": stack.tenant.project_id,
        "stack_user_project_id": null,
        "tags": stack.settings.tags,
    }))
}

fn entry(name: &str, record: &ResourceRecord, data: Value, metadata: Object) -> Value {
    json!({
        "name": name,
        "type": record.spec.type_name,
        "resource_id": record.kept.physical_id,
        "action": record.life.status().action.as_str(),
        "status": record.life.status().state.as_str(),
        "metadata": metadata,
        "resource_data": data,
    })
}
