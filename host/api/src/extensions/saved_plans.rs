//! Plans that are saved, reviewed and applied.

use axum::Json;
use axum::extract::State;
use cresset_engine::{PlanHead, Planned, SavedPlan, Sources, StackRecord, VersionChange};
use http::Method;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::app::App;
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::described::{Accepted, Bare, NoContent};
use crate::error::{Answer, Reply};
use crate::heat::{LiveStack, Named, StackBody, WriteStack};
use crate::segments::Segments;

#[derive(Serialize, JsonSchema)]
struct SavedPlanHead {
    name: String,
    user_id: Option<String>,
    user_name: Option<String>,
    saved_at: Timestamp,
    /// The stack's revision at the time.
    revision: u64,
    loses_data: bool,
    /// The stack has changed since, so it cannot be applied.
    stale: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct SavedPlanList {
    plans: Vec<SavedPlanHead>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct WholeSavedPlan {
    #[serde(flatten)]
    head: SavedPlanHead,
    plan: Vec<Planned>,
    plugin_versions: Vec<VersionChange>,
    other_changes: Vec<String>,
    sources: Sources,
}

fn view(head: PlanHead, stack: &StackRecord) -> SavedPlanHead {
    let stale = head.is_stale(stack);
    let PlanHead { name, author, created_at: saved_at, revision, loses_data, .. } = head;
    let (user_id, user_name) = author.map(|it| (it.id, it.name)).unzip();
    SavedPlanHead { name, user_id, user_name, saved_at, revision, loses_data, stale }
}

pub(super) async fn list(
    State(app): State<App>,
    LiveStack { stack, .. }: LiveStack,
) -> Answer<SavedPlanList> {
    let heads = app.engine().plans(&stack).await?;
    Ok(Json(SavedPlanList { plans: heads.into_iter().map(|head| view(head, &stack)).collect() }))
}

pub(super) async fn save(
    State(app): State<App>,
    LiveStack { caller, stack }: LiveStack,
    Segments(Named { name }): Segments<Named>,
    method: Method,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Answer<Plan> {
    let update = body.into_update(&app, &budget, &caller, &stack, &method).await?;
    Ok(Json(app.engine().save_plan(&caller, &stack, &name, update).await?.into()))
}

pub(super) async fn show(
    State(app): State<App>,
    LiveStack { stack, .. }: LiveStack,
    Segments(Named { name }): Segments<Named>,
) -> Answer<WholeSavedPlan> {
    let SavedPlan { head, resources, versions, other_changes, sources } =
        app.engine().plan(&stack, &name).await?;
    let head = view(head, &stack);
    Ok(Json(WholeSavedPlan {
        head,
        plan: resources,
        plugin_versions: versions,
        other_changes,
        sources,
    }))
}

pub(super) async fn delete(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(Named { name }): Segments<Named>,
) -> Reply<NoContent> {
    app.engine().delete_plan(&caller, &stack, &name).await?;
    Ok(Bare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Application {
    saved_at: Option<Timestamp>,
}

pub(super) async fn apply(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(Named { name }): Segments<Named>,
    JsonBody(body): JsonBody<Option<Application>>,
) -> Reply<Accepted> {
    app.engine().apply_plan(&caller, &stack, &name, body.and_then(|it| it.saved_at)).await?;
    Ok(Bare)
}
