//! A stack's graph, its drift, and the requests whose outcome is in doubt.

use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use cresset_engine::{ResourceAction, ResourceView, StackRecord};
use serde::Deserialize;
use serde_json::json;

use crate::app::App;
use crate::body::JsonBody;
use crate::error::Reply;
use crate::heat::{InResource, ReadStack, WriteStack};
use crate::segments::Segments;

pub(super) async fn manifests(State(app): State<App>, user: crate::auth::Reader) -> Reply {
    let catalog = app.registry().catalog(user.project_id().unwrap_or_default());
    Ok(Json(json!({"manifests": catalog.manifests()})))
}

pub(super) async fn graph(State(app): State<App>, ReadStack { stack, .. }: ReadStack) -> Reply {
    let resources = app.engine().resources(&stack, 0).await?;
    let mut needs: HashMap<&str, Vec<&str>> = HashMap::new();
    for resource in &resources {
        for dependant in &resource.required_by {
            needs.entry(dependant).or_default().push(&resource.name);
        }
    }
    let nodes = resources.iter().map(|resource| {
        json!({
            "name": resource.name,
            "type": resource.type_name,
            "status": resource.status.to_string(),
            "depends_on": needs.remove(resource.name.as_str()).unwrap_or_default(),
        })
    });
    Ok(Json(json!({"graph": {"nodes": nodes.collect::<Vec<_>>()}})))
}

pub(super) async fn drift(State(app): State<App>, ReadStack { stack, .. }: ReadStack) -> Reply {
    let resources = all_that(&app, &stack, |resource| !resource.drift.is_empty()).await?;
    Ok(Json(json!({"drift": resources})))
}

pub(super) async fn doubts(State(app): State<App>, ReadStack { stack, .. }: ReadStack) -> Reply {
    let resources = all_that(&app, &stack, |resource| !resource.doubts.is_empty()).await?;
    Ok(Json(json!({"doubts": resources})))
}

async fn all_that(
    app: &App,
    stack: &StackRecord,
    keep: fn(&ResourceView) -> bool,
) -> Reply<Vec<ResourceView>> {
    let depth = app.config().engine.limits.max_nested_depth;
    let mut resources = app.engine().resources(stack, depth).await?;
    resources.retain(keep);
    Ok(resources)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settlement {
    id: Option<String>,
}

pub(super) async fn settle(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(InResource { resource }): Segments<InResource>,
    JsonBody(body): JsonBody<Option<Settlement>>,
) -> Reply {
    let action = ResourceAction::Settle(body.and_then(|body| body.id));
    Ok(Json(json!(app.engine().act_on_resource(&caller, &stack, &resource, action).await?)))
}
