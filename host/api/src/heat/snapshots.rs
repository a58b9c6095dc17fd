//! A stack's snapshots.

use axum::Json;
use axum::extract::State;
use cresset_engine::{Action, Snapshot, StackAction};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::lookup::{Named, alive};
use super::{ReadStack, WriteStack};
use crate::accounts::Role;
use crate::app::App;
use crate::auth::Reader;
use crate::body::JsonBody;
use crate::error::Reply;
use crate::segments::Segments;
use crate::wire::time;

fn view(snapshot: &Snapshot, data: Option<Value>) -> Value {
    let action =
        if snapshot.status.action == Action::Delete { Action::Delete } else { Action::Create };
    json!({
        "id": snapshot.id,
        "name": snapshot.name,
        "action": action,
        "status": snapshot.status.state,
        "status_reason": snapshot.reason,
        "creation_time": time(snapshot.created_at),
        "data": data,
    })
}

#[derive(Deserialize)]
pub(super) struct NewSnapshot {
    name: Option<String>,
}

pub(super) async fn create(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    JsonBody(body): JsonBody<Option<NewSnapshot>>,
) -> Reply {
    let snapshot = app.engine().snapshot(&caller, &stack, body.and_then(|body| body.name)).await?;
    Ok(Json(view(&snapshot, None)))
}

pub(super) async fn list(State(app): State<App>, ReadStack { stack, .. }: ReadStack) -> Reply {
    alive(&stack)?;
    let snapshots = app.engine().snapshots(&stack).await?;
    Ok(Json(json!({"snapshots": snapshots.iter().map(|each| view(each, None)).collect::<Value>()})))
}

/// The data is an export, secrets and all, so it is for those who may export.
pub(super) async fn show(
    State(app): State<App>,
    user: Reader,
    ReadStack { stack, .. }: ReadStack,
    Segments(Named { name: id }): Segments<Named>,
) -> Reply {
    alive(&stack)?;
    let (snapshot, data) = app.engine().snapshot_export(&stack, &id).await?;
    Ok(Json(json!({"snapshot": view(&snapshot, user.has(Role::Member).then_some(data))})))
}

pub(super) async fn delete(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(Named { name: id }): Segments<Named>,
) -> Reply<StatusCode> {
    app.engine().act(&caller, &stack, StackAction::DeleteSnapshot(id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn restore(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(Named { name: id }): Segments<Named>,
) -> Reply<StatusCode> {
    app.engine().act(&caller, &stack, StackAction::Restore(id)).await?;
    Ok(StatusCode::ACCEPTED)
}
