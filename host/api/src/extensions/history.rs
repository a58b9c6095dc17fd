//! A stack's revisions, and the way back to one.

use axum::Json;
use axum::extract::State;
use cresset_engine::{Revision, RevisionView};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::answer;
use crate::app::App;
use crate::body::JsonBody;
use crate::error::Reply;
use crate::heat::{LiveStack, Named, ReadStack, WriteStack};
use crate::query;
use crate::segments::Segments;
use crate::wire::time;

fn view(
    Revision { number, began_at, status, reason, provenance, settings, .. }: &Revision,
) -> Value {
    json!({
        "revision": number,
        "user_id": provenance.author.as_ref().map(|author| &author.id),
        "user_name": provenance.author.as_ref().map(|author| &author.name),
        "time": time(*began_at),
        "status": status.to_string(),
        "status_reason": reason,
        "request_id": provenance.request_id,
        "changes": provenance.changes,
        "tags": settings.tags,
    })
}

pub(super) async fn list(State(app): State<App>, ReadStack { stack, .. }: ReadStack) -> Reply {
    let all = app.engine().revisions(&stack).await?;
    Ok(Json(json!({"revisions": Vec::from_iter(all.iter().map(view))})))
}

pub(super) async fn show(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
    Segments(Named { name }): Segments<Named>,
) -> Reply {
    let number = query::count("revision", &name)? as u64;
    let RevisionView { revision, sources } = app.engine().revision(&stack, number).await?;
    let mut shown = view(&revision);
    shown["sources"] = json!(sources);
    Ok(Json(shown))
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WayBack {
    to: Option<u64>,
}

pub(super) async fn plan(
    State(app): State<App>,
    LiveStack { caller, stack }: LiveStack,
    JsonBody(body): JsonBody<Option<WayBack>>,
) -> Reply {
    let to = body.unwrap_or_default().to;
    let (number, preview) = app.engine().preview_roll_back(&caller, &stack, to).await?;
    let mut shown = answer(preview)?;
    shown["revision"] = json!(number);
    Ok(shown)
}

pub(super) async fn roll_back(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    JsonBody(body): JsonBody<Option<WayBack>>,
) -> Reply<StatusCode> {
    app.engine().roll_back(&caller, &stack, body.unwrap_or_default().to).await?;
    Ok(StatusCode::ACCEPTED)
}
