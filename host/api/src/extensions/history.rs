//! A stack's revisions, and the way back to one.

use axum::Json;
use axum::extract::State;
use cresset_engine::{Revision, RevisionView, Sources};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::app::App;
use crate::body::JsonBody;
use crate::described::{Accepted, Bare};
use crate::error::{Answer, Reply};
use crate::heat::{LiveStack, Named, ReadStack, WriteStack};
use crate::query;
use crate::segments::Segments;
use crate::wire::time;

/// One operation of a root stack.
#[derive(Serialize, JsonSchema)]
struct RevisionHead {
    /// Its number, from 1.
    revision: u64,
    user_id: Option<String>,
    user_name: Option<String>,
    time: String,
    status: String,
    status_reason: String,
    request_id: Option<String>,
    changes: Vec<String>,
    tags: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct RevisionList {
    /// Oldest first.
    revisions: Vec<RevisionHead>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct WholeRevision {
    #[serde(flatten)]
    head: RevisionHead,
    sources: Sources,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct RollbackPlan {
    #[serde(flatten)]
    plan: Plan,
    /// The revision that it goes back to, if that has a number.
    revision: Option<u64>,
}

fn view(
    Revision { number, began_at, status, reason, provenance, settings, .. }: Revision,
) -> RevisionHead {
    let (user_id, user_name) = provenance.author.map(|it| (it.id, it.name)).unzip();
    RevisionHead {
        revision: number,
        user_id,
        user_name,
        time: time(began_at),
        status: status.to_string(),
        status_reason: reason,
        request_id: provenance.request_id,
        changes: provenance.changes,
        tags: settings.tags,
    }
}

pub(super) async fn list(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
) -> Answer<RevisionList> {
    let all = app.engine().revisions(&stack).await?;
    Ok(Json(RevisionList { revisions: all.into_iter().map(view).collect() }))
}

pub(super) async fn show(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
    Segments(Named { name }): Segments<Named>,
) -> Answer<WholeRevision> {
    let number = query::count("revision", &name)? as u64;
    let RevisionView { revision, sources } = app.engine().revision(&stack, number).await?;
    Ok(Json(WholeRevision { head: view(revision), sources }))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WayBack {
    to: Option<u64>,
}

pub(super) async fn plan(
    State(app): State<App>,
    LiveStack { caller, stack }: LiveStack,
    JsonBody(body): JsonBody<Option<WayBack>>,
) -> Answer<RollbackPlan> {
    let to = body.unwrap_or_default().to;
    let (number, preview) = app.engine().preview_roll_back(&caller, &stack, to).await?;
    Ok(Json(RollbackPlan { plan: preview.into(), revision: number }))
}

pub(super) async fn roll_back(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    JsonBody(body): JsonBody<Option<WayBack>>,
) -> Reply<Accepted> {
    app.engine().roll_back(&caller, &stack, body.unwrap_or_default().to).await?;
    Ok(Bare)
}
