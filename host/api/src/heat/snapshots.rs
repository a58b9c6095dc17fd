//! A stack's snapshots.

use axum::Json;
use axum::extract::State;
use cresset_engine::{Action, Snapshot, StackAction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lookup::{Named, alive};
use super::{ReadStack, WriteStack};
use crate::accounts::Role;
use crate::app::App;
use crate::auth::Reader;
use crate::body::JsonBody;
use crate::described::{Accepted, Bare, NoContent};
use crate::error::{Answer, Reply};
use crate::segments::Segments;
use crate::wire::time;

#[derive(Serialize, JsonSchema)]
pub(super) struct ShownSnapshot {
    id: String,
    name: Option<String>,
    action: Action,
    status: cresset_engine::State,
    status_reason: String,
    creation_time: String,
    /// An export of what it saved.
    data: Option<Value>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct SnapshotList {
    snapshots: Vec<ShownSnapshot>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OneSnapshot {
    snapshot: ShownSnapshot,
}

fn view(snapshot: &Snapshot, data: Option<Value>) -> ShownSnapshot {
    let action =
        if snapshot.status.action == Action::Delete { Action::Delete } else { Action::Create };
    ShownSnapshot {
        id: snapshot.id.to_string(),
        name: snapshot.name.clone(),
        action,
        status: snapshot.status.state,
        status_reason: snapshot.reason.clone(),
        creation_time: time(snapshot.created_at),
        data,
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct NewSnapshot {
    name: Option<String>,
}

pub(super) async fn create(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    JsonBody(body): JsonBody<Option<NewSnapshot>>,
) -> Answer<ShownSnapshot> {
    let snapshot = app.engine().snapshot(&caller, &stack, body.and_then(|body| body.name)).await?;
    Ok(Json(view(&snapshot, None)))
}

pub(super) async fn list(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
) -> Answer<SnapshotList> {
    alive(&stack)?;
    let snapshots = app.engine().snapshots(&stack).await?;
    Ok(Json(SnapshotList { snapshots: snapshots.iter().map(|each| view(each, None)).collect() }))
}

/// The data is an export, secrets and all, so it is for those who may export.
pub(super) async fn show(
    State(app): State<App>,
    user: Reader,
    ReadStack { stack, .. }: ReadStack,
    Segments(Named { name: id }): Segments<Named>,
) -> Answer<OneSnapshot> {
    alive(&stack)?;
    let (snapshot, data) = app.engine().snapshot_export(&stack, &id).await?;
    Ok(Json(OneSnapshot { snapshot: view(&snapshot, user.has(Role::Member).then_some(data)) }))
}

pub(super) async fn delete(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(Named { name: id }): Segments<Named>,
) -> Reply<NoContent> {
    app.engine().act(&caller, &stack, StackAction::DeleteSnapshot(id)).await?;
    Ok(Bare)
}

pub(super) async fn restore(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(Named { name: id }): Segments<Named>,
) -> Reply<Accepted> {
    app.engine().act(&caller, &stack, StackAction::Restore(id)).await?;
    Ok(Bare)
}
