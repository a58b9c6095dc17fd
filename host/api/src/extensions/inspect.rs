//! A stack's graph, its drift, and the requests whose outcome is in doubt.

use cresset_contract::TypeManifest;
use schemars::JsonSchema;
use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use cresset_engine::{Action, ResourceAction, ResourceView, StackRecord};
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::body::JsonBody;
use crate::error::{Answer, Reply};
use crate::heat::{InResource, ReadStack, WriteStack};
use crate::query::Query;
use crate::segments::Segments;

#[derive(Serialize, JsonSchema)]
pub(super) struct ManifestList {
    manifests: Vec<Arc<TypeManifest>>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OneGraph {
    graph: Graph,
}

#[derive(Serialize, JsonSchema)]
struct Graph {
    nodes: Vec<GraphNode>,
}

#[derive(Serialize, JsonSchema)]
struct GraphNode {
    /// Its path, with slashes between the names.
    name: String,
    #[serde(rename = "type")]
    kind: String,
    status: String,
    depends_on: Vec<String>,
    /// Its nested stack.
    #[serde(skip_serializing_if = "Option::is_none")]
    holds: Option<HeldStack>,
}

#[derive(Serialize, JsonSchema)]
struct HeldStack {
    name: String,
    id: String,
}

/// What the last check found.
#[derive(Serialize, JsonSchema)]
pub(super) struct DriftReport {
    /// The resources that had been changed.
    drift: Vec<ResourceView>,
    /// Those that failed it.
    failed: Vec<ResourceView>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DoubtList {
    doubts: Vec<ResourceView>,
}

pub(super) async fn manifests(
    State(app): State<App>,
    user: crate::auth::Reader,
) -> Answer<ManifestList> {
    let catalog = app.registry().catalog(user.project_id().unwrap_or_default());
    Ok(Json(ManifestList { manifests: catalog.manifests() }))
}

/// A nested stack's resources are named by their paths, and their holder waits for the last of them.
pub(super) async fn graph(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
    query: Query,
) -> Answer<OneGraph> {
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
        let holds = resource.child.clone().map(|(id, name)| HeldStack { name, id: id.into() });
        let (kind, status) = (resource.type_name.clone(), resource.status.to_string());
        GraphNode { name, kind, status, depends_on, holds }
    });
    Ok(Json(OneGraph { graph: Graph { nodes: nodes.collect() } }))
}

pub(super) async fn drift(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
) -> Answer<DriftReport> {
    let has_failed = |it: &ResourceView| it.status == Action::Check.failed() && it.child.is_none();
    let all = all_that(&app, &stack, |it| has_failed(it) || !it.drift.is_empty()).await?;
    let drift = all.iter().filter(|resource| !resource.drift.is_empty()).cloned().collect();
    Ok(Json(DriftReport { drift, failed: all.into_iter().filter(has_failed).collect() }))
}

pub(super) async fn doubts(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
) -> Answer<DoubtList> {
    let resources = all_that(&app, &stack, |resource| !resource.doubts.is_empty()).await?;
    Ok(Json(DoubtList { doubts: resources }))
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Settlement {
    id: Option<String>,
}

pub(super) async fn settle(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(InResource { resource }): Segments<InResource>,
    JsonBody(body): JsonBody<Option<Settlement>>,
) -> Answer<()> {
    let action = ResourceAction::Settle(body.and_then(|body| body.id));
    app.engine().act_on_resource(&caller, &stack, &resource, action).await?;
    Ok(Json(()))
}
