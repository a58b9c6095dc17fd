//! Protecting a stack or its resources.

use axum::Json;
use axum::extract::State;
use cresset_engine::StackRecord;
use serde::Deserialize;
use serde_json::json;

use crate::app::App;
use crate::body::JsonBody;
use crate::error::Reply;
use crate::heat::{LiveStack, WriteStack};
use crate::wire::time;

/// With no resources, it means the stack.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Paths {
    resources: Vec<String>,
}

async fn answer(app: &App, stack: &StackRecord) -> Reply {
    let all = app.engine().protection(stack).await?.into_iter().map(|(path, since)| {
        json!({"resource": Some(path).filter(|path| !path.is_empty()), "since": time(since)})
    });
    Ok(Json(json!({"protected": Vec::from_iter(all)})))
}

pub(super) async fn show(State(app): State<App>, LiveStack { stack, .. }: LiveStack) -> Reply {
    answer(&app, &stack).await
}

pub(super) async fn protect(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    JsonBody(body): JsonBody<Option<Paths>>,
) -> Reply {
    app.engine().protect(&caller, &stack, body.unwrap_or_default().resources).await?;
    answer(&app, &stack).await
}

pub(super) async fn unprotect(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    JsonBody(body): JsonBody<Option<Paths>>,
) -> Reply {
    app.engine().unprotect(&caller, &stack, body.unwrap_or_default().resources).await?;
    answer(&app, &stack).await
}
