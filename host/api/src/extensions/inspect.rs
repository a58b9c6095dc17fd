//! A stack's graph, its drift, and the requests whose outcome is in doubt.

use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use cresset_engine::{Action, ResourceAction, ResourceView, StackRecord};
use serde::Deserialize;
use serde_json::json;

use crate::app::App;
use crate::body::JsonBody;
use crate::error::Reply;
use crate::heat::{InResource, ReadStack, WriteStack};
use crate::query::Query;
use crate::segments::Segments;

pub(super) async fn manifests(State(app): State<App>, user: crate::auth::Reader) -> Reply {
    let catalog = app.registry().catalog(user.project_id().unwrap_or_default());
    Ok(Json(json!({"manifests": catalog.manifests()})))
}

/// A nested stack's resources are named by their paths, and their holder waits for the last of them.
pub(super) async fn graph(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
    query: Query,
) -> Reply {
    let resources =
        app.engine().resources(&stack, query.count("nested_depth")?.unwrap_or(0)).await?;
    let holder_of =
        |it: &ResourceView| it.path.get(stack.parents.len()..).unwrap_or_default().join("/");
    let path_of = |beside: &ResourceView, name: &str| match holder_of(beside) {
        holder if holder.is_empty() => name.to_owned(),
        holder => format!("{holder}/{name}"),
    };
    let mut needs: HashMap<String, Vec<String>> = HashMap::new();
    for resource in &resources {
        let dependants = resource.required_by.iter().map(|name| path_of(resource, name));
        let holder = resource.required_by.is_empty().then(|| holder_of(resource));
        for dependant in dependants.chain(holder) {
            needs.entry(dependant).or_default().push(path_of(resource, &resource.name));
        }
    }
    let nodes = resources.iter().map(|resource| {
        let name = path_of(resource, &resource.name);
        let depends_on = needs.remove(&name).unwrap_or_default();
        json!({
            "name": name,
            "type": resource.type_name,
            "status": resource.status.to_string(),
            "depends_on": depends_on,
        })
    });
    Ok(Json(json!({"graph": {"nodes": nodes.collect::<Vec<_>>()}})))
}

pub(super) async fn drift(State(app): State<App>, ReadStack { stack, .. }: ReadStack) -> Reply {
    let has_failed = |it: &ResourceView| it.status == Action::Check.failed() && it.child.is_none();
    let all = all_that(&app, &stack, |it| has_failed(it) || !it.drift.is_empty()).await?;
    let drifted = Vec::from_iter(all.iter().filter(|resource| !resource.drift.is_empty()));
    let failed = Vec::from_iter(all.iter().filter(|resource| has_failed(resource)));
    Ok(Json(json!({"drift": drifted, "failed": failed})))
}

pub(super) async fn doubts(State(app): State<App>, ReadStack { stack, .. }: ReadStack) -> Reply {
    let resources = all_that(&app, &stack, |resource| !resource.doubts.is_empty()).await?;
    Ok(Json(json!({"doubts": resources})))
}

async fn all_that(
    app: &App,
    stack: &StackRecord,
    keep: impl Fn(&ResourceView) -> bool,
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
