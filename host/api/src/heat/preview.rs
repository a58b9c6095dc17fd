//! Previews of a create and of an update, in Heat's shapes.

use schemars::JsonSchema;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use cresset_contract::{Change, Object};
use cresset_engine::{Action, Planned, ResourceView, Status, Step};
use cresset_sandbox::Catalog;
use http::Method;
use serde::Serialize;
use serde_json::Value;

use super::resources::CommonFields;
use super::views::StackDetail;
use super::{StackBody, WriteStack, resources, views};
use crate::app::App;
use crate::auth::Reader;
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::{Answer, ApiError};
use crate::origin::Origin;
use crate::query::Query;

/// What Heat shows as the id of a stack that is not stored.
const NO_ID: &str = "None";

#[derive(Serialize, JsonSchema)]
pub(super) struct CreatePreview {
    stack: PreviewedStack,
}

#[derive(Serialize, JsonSchema)]
struct PreviewedStack {
    #[serde(flatten)]
    detail: StackDetail,
    resources: Vec<PreviewedEntry>,
}

/// A resource that holds a stack appears as the list of that stack's resources.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum PreviewedEntry {
    Resource(Box<PreviewedResource>),
    Nested(#[schemars(with = "Vec<Value>")] Vec<PreviewedEntry>),
}

#[derive(Serialize, JsonSchema)]
struct PreviewedResource {
    #[serde(flatten)]
    common: CommonFields,
    resource_identity: HeatIdentity,
    stack_identity: HeatIdentity,
    stack_name: String,
    resource_action: Action,
    resource_status: cresset_engine::State,
    description: String,
    metadata: Object,
    attributes: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    properties: Option<Object>,
}

#[derive(Serialize, JsonSchema)]
struct HeatIdentity {
    tenant: String,
    stack_name: String,
    stack_id: String,
    path: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct UpdatePreview {
    resource_changes: Changes,
}

pub(super) async fn create(
    State(app): State<App>,
    user: Reader,
    origin: Origin,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Answer<CreatePreview> {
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
    let mut detail = views::detail(stack, preview.parameters, Some(preview.outputs), &origin.base);
    (detail.summary.stack_status, detail.summary.stack_status_reason) = (None, None);
    let resources = painter.tree(preview.resources, &stack.name);
    Ok(Json(CreatePreview { stack: PreviewedStack { detail, resources } }))
}

#[derive(Default, Serialize, JsonSchema)]
struct Changes {
    unchanged: Vec<PreviewedResource>,
    updated: Vec<PreviewedResource>,
    replaced: Vec<PreviewedResource>,
    added: Vec<PreviewedResource>,
    deleted: Vec<PreviewedResource>,
}

pub(super) async fn update(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    method: Method,
    query: Query,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Answer<UpdatePreview> {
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
    Ok(Json(UpdatePreview { resource_changes: changes }))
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

    /// The depth is bounded by the limit on nested stacks.
    fn tree(&self, resources: Vec<Planned>, stack_name: &str) -> Vec<PreviewedEntry> {
        let draw = |Planned { mut resource, children, .. }| {
            if !children.is_empty() {
                return PreviewedEntry::Nested(
                    self.tree(children, &format!("{stack_name}-{}", resource.name)),
                );
            }
            (resource.stack_id, resource.stack_name) = (NO_ID.into(), stack_name.to_owned());
            let mut view = self.resource(&resource);
            view.properties = Some(self.properties(resource));
            PreviewedEntry::Resource(Box::new(view))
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

    fn resource(&self, resource: &ResourceView) -> PreviewedResource {
        let identity = |path: String| HeatIdentity {
            tenant: self.project.to_owned(),
            stack_name: resource.stack_name.clone(),
            stack_id: resource.stack_id.to_string(),
            path,
        };
        let plugin = self.catalog.get(&resource.type_name);
        let mut common = resources::common_fields(resource);
        if resource.status == Status::INIT {
            (common.creation_time, common.updated_time) = (None, None);
        }
        PreviewedResource {
            common,
            resource_identity: identity(format!("/resources/{}", resource.name)),
            stack_identity: identity(String::new()),
            stack_name: resource.stack_name.clone(),
            resource_action: resource.status.action,
            resource_status: resource.status.state,
            description: resource.description.clone().unwrap_or_default(),
            metadata: Object::new(),
            attributes: nulls(plugin.iter().flat_map(|plugin| plugin.manifest.attributes.keys())),
            properties: None,
        }
    }
}

fn nulls<'a>(names: impl Iterator<Item = &'a String>) -> Object {
    names.map(|name| (name.clone(), Value::Null)).collect()
}
