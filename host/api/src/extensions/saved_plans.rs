//! Plans that are saved, reviewed and applied.

use axum::Json;
use axum::extract::State;
use cresset_engine::{PlanHead, SavedPlan, StackRecord};
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::answer;
use crate::app::App;
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::Reply;
use crate::heat::{LiveStack, Named, StackBody, WriteStack};
use crate::segments::Segments;

fn view(head: &PlanHead, stack: &StackRecord) -> Value {
    json!({
        "name": head.name,
        "user_id": head.author.as_ref().map(|author| &author.id),
        "user_name": head.author.as_ref().map(|author| &author.name),
        "saved_at": head.created_at,
        "revision": head.revision,
        "loses_data": head.loses_data,
        "stale": head.is_stale(stack),
    })
}

pub(super) async fn list(State(app): State<App>, LiveStack { stack, .. }: LiveStack) -> Reply {
    let heads = app.engine().plans(&stack).await?;
    Ok(Json(json!({"plans": Vec::from_iter(heads.iter().map(|head| view(head, &stack)))})))
}

pub(super) async fn save(
    State(app): State<App>,
    LiveStack { caller, stack }: LiveStack,
    Segments(Named { name }): Segments<Named>,
    method: Method,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply {
    let update = body.into_update(&app, &budget, &caller, &stack, &method).await?;
    answer(app.engine().save_plan(&caller, &stack, &name, update).await?)
}

pub(super) async fn show(
    State(app): State<App>,
    LiveStack { stack, .. }: LiveStack,
    Segments(Named { name }): Segments<Named>,
) -> Reply {
    let SavedPlan { head, resources, versions, other_changes, sources } =
        app.engine().plan(&stack, &name).await?;
    let mut shown = view(&head, &stack);
    (shown["plan"], shown["plugin_versions"]) = (json!(resources), json!(versions));
    (shown["other_changes"], shown["sources"]) = (json!(other_changes), json!(sources));
    Ok(Json(shown))
}

pub(super) async fn delete(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(Named { name }): Segments<Named>,
) -> Reply<StatusCode> {
    app.engine().delete_plan(&caller, &stack, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Application {
    saved_at: Option<Timestamp>,
}

pub(super) async fn apply(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(Named { name }): Segments<Named>,
    JsonBody(body): JsonBody<Option<Application>>,
) -> Reply<StatusCode> {
    app.engine().apply_plan(&caller, &stack, &name, body.and_then(|it| it.saved_at)).await?;
    Ok(StatusCode::ACCEPTED)
}
