//! A stack's graph, its drift, and the requests whose outcome is in doubt.

use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use cresset_engine::{ResourceAction, ResourceView, StackRecord};
use serde::Deserialize;
use serde_json::json;

use crate::Host;
use crate::body::{JsonBody, Segments};
use crate::error::Reply;
use crate::heat::{InResource, ReadStack, WriteStack};

pub(super) async fn manifests(State(host): State<Host>, user: crate::auth::Reader) -> Reply {
    let catalog = host.registry().catalog(user.project_id().unwrap_or_default());
    Ok(Json(json!({"manifests": catalog.manifests()})))
}

pub(super) async fn graph(State(host): State<Host>, ReadStack { stack, .. }: ReadStack) -> Reply {
    let resources = host.engine().resources(&stack, 0).await?;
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

pub(super) async fn drift(State(host): State<Host>, ReadStack { stack, .. }: ReadStack) -> Reply {
    let resources = all_that(&host, &stack, |resource| !resource.drift.is_empty()).await?;
    Ok(Json(json!({"drift": resources})))
}

pub(super) async fn doubts(State(host): State<Host>, ReadStack { stack, .. }: ReadStack) -> Reply {
    let resources = all_that(&host, &stack, |resource| !resource.doubts.is_empty()).await?;
    Ok(Json(json!({"doubts": resources})))
}

async fn all_that(
    host: &Host,
    stack: &StackRecord,
    keep: fn(&ResourceView) -> bool,
) -> Reply<Vec<ResourceView>> {
    let depth = host.config().engine.limits.max_nested_depth;
    let mut resources = host.engine().resources(stack, depth).await?;
    resources.retain(keep);
    Ok(resources)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settlement {
    id: Option<String>,
}

pub(super) async fn settle(
    State(host): State<Host>,
    WriteStack { caller, stack }: WriteStack,
    Segments(InResource { resource }): Segments<InResource>,
    JsonBody(body): JsonBody<Option<Settlement>>,
) -> Reply {
    let action = ResourceAction::Settle(body.and_then(|body| body.id));
    Ok(Json(json!(host.engine().act_on_resource(&caller, &stack, &resource, action).await?)))
}
