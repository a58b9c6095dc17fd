//! Previews of a create and of an update, in Heat's shapes.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use cresset_contract::{Change, Object};
use cresset_engine::{Planned, ResourceView, Status, Step};
use cresset_sandbox::Catalog;
use http::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::{StackBody, WriteStack, resources, views};
use crate::app::App;
use crate::auth::Reader;
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::{ApiError, Reply};
use crate::origin::Origin;
use crate::query::Query;

/// What Heat shows as the id of a stack that is not stored.
const NO_ID: &str = "None";

pub(super) async fn create(
    State(app): State<App>,
    user: Reader,
    origin: Origin,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply {
    let caller = user.caller()?;
    let new = body.into_new_stack(&app, &budget, caller).await?;
    let mut preview = app.engine().preview_create(caller, new).await?;
    let id = std::mem::replace(&mut preview.stack.id, NO_ID.into());
    for value in preview.parameters.values_mut() {
        if let Value::String(text) = value {
            *text = text.replace(&*id, NO_ID);
        }
    }

    let stack = &preview.stack;
    let painter = Painter::new(&app, &stack.tenant.project_id);
    let mut view = views::detail(stack, preview.parameters, Some(preview.outputs), &origin.base);
    view["resources"] = painter.tree(preview.resources, &stack.name);
    if let Some(fields) = view.as_object_mut() {
        fields.retain(|name, _| !name.starts_with("stack_status"));
    }
    Ok(Json(json!({"stack": view})))
}

#[derive(Default, Serialize)]
struct Changes {
    unchanged: Vec<Value>,
    updated: Vec<Value>,
    replaced: Vec<Value>,
    added: Vec<Value>,
    deleted: Vec<Value>,
}

pub(super) async fn update(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    method: Method,
    query: Query,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply {
    let nested = query.flag("show_nested")?.map_or_else(|| body.shows_nested(), Ok)?;
    let update = body.into_update(&app, &budget, &caller, &stack, &method).await?;
    let mut pending = app.engine().preview_update(&caller, &stack, update).await?.resources;
    let (painter, mut changes) = (Painter::new(&app, &stack.tenant.project_id), Changes::default());
    while !pending.is_empty() {
        for planned in std::mem::take(&mut pending) {
            let list = match planned.step {
                Step::Create => &mut changes.added,
                Step::Delete | Step::Retain => &mut changes.deleted,
                // Every update reaches a nested stack. Beside its members, Heat lists it for that.
                Step::Change(Change::Unchanged) if nested && !planned.children.is_empty() => {
                    &mut changes.updated
                }
                Step::Change(Change::Unchanged) => &mut changes.unchanged,
                Step::Change(Change::InPlace | Change::Destructive) => &mut changes.updated,
                Step::Change(Change::Replace | Change::ReplaceDeleteFirst) => &mut changes.replaced,
                Step::Change(Change::Refuse) => return Err(refusal(planned)),
            };
            list.push(painter.resource(&planned.resource));
            if nested {
                pending.extend(planned.children);
            }
        }
    }
    Ok(Json(json!({"resource_changes": changes})))
}

/// Heat's answer has no list for a change that cannot be made.
fn refusal(planned: Planned) -> ApiError {
    let cause = planned.reason.or(planned.property).unwrap_or_default();
    let message = format!("Resource \"{}\" cannot be updated: {cause}", planned.resource.name);
    ApiError::refused("NotSupported", message)
}

/// Draws resources in the form that Heat's engine uses inside, which its previews expose.
struct Painter<'a> {
    project: &'a str,
    catalog: Arc<Catalog>,
}

impl<'a> Painter<'a> {
    fn new(app: &App, project: &'a str) -> Self {
        Self { project, catalog: app.registry().catalog(project) }
    }

    /// A resource that holds a stack appears as the list of that stack's resources. The depth is
    /// bounded by the limit on nested stacks.
    fn tree(&self, resources: Vec<Planned>, stack_name: &str) -> Value {
        let draw = |Planned { mut resource, children, .. }| {
            if !children.is_empty() {
                return self.tree(children, &format!("{stack_name}-{}", resource.name));
            }
            (resource.stack_id, resource.stack_name) = (NO_ID.into(), stack_name.to_owned());
            let mut view = self.resource(&resource);
            view["properties"] = self.properties(resource).into();
            view
        };
        resources.into_iter().map(draw).collect()
    }

    fn properties(&self, resource: ResourceView) -> Object {
        let plugin = self.catalog.get(&resource.type_name);
        let mut properties =
            nulls(plugin.iter().flat_map(|plugin| plugin.manifest.properties.keys()));
        properties.extend(resource.properties);
        properties
    }

    fn resource(&self, resource: &ResourceView) -> Value {
        let identity = |path: &str| {
            let ResourceView { stack_name, stack_id, .. } = resource;
            json!({"tenant": self.project, "stack_name": stack_name, "stack_id": stack_id, "path": path})
        };
        let plugin = self.catalog.get(&resource.type_name);
        let mut view = resources::common_fields(resource);
        view["resource_identity"] = identity(&format!("/resources/{}", resource.name));
        view["stack_identity"] = identity("");
        view["stack_name"] = json!(resource.stack_name);
        view["resource_action"] = resource.status.action.as_str().into();
        view["resource_status"] = resource.status.state.as_str().into();
        view["description"] = resource.description.as_deref().unwrap_or_default().into();
        view["metadata"] = json!({});
        view["attributes"] =
            nulls(plugin.iter().flat_map(|plugin| plugin.manifest.attributes.keys())).into();
        if resource.status == Status::INIT {
            (view["creation_time"], view["updated_time"]) = (Value::Null, Value::Null);
        }
        view
    }
}

fn nulls<'a>(names: impl Iterator<Item = &'a String>) -> Object {
    names.map(|name| (name.clone(), Value::Null)).collect()
}
