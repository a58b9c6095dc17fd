//! Protecting a stack or its resources.

use axum::Json;
use axum::extract::State;
use cresset_engine::StackRecord;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::body::JsonBody;
use crate::error::Answer;
use crate::heat::{LiveStack, WriteStack};
use crate::wire::time;

/// With no resources, it means the stack.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Paths {
    resources: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Protection {
    protected: Vec<Protected>,
}

#[derive(Serialize, JsonSchema)]
struct Protected {
    /// A resource's path, or null for the stack.
    resource: Option<String>,
    since: String,
}

async fn answer(app: &App, stack: &StackRecord) -> Answer<Protection> {
    let all = app.engine().protection(stack).await?.into_iter().map(|(path, since)| Protected {
        resource: Some(path).filter(|path| !path.is_empty()),
        since: time(since),
    });
    Ok(Json(Protection { protected: all.collect() }))
}

pub(super) async fn show(
    State(app): State<App>,
    LiveStack { stack, .. }: LiveStack,
) -> Answer<Protection> {
    answer(&app, &stack).await
}

pub(super) async fn protect(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    JsonBody(body): JsonBody<Option<Paths>>,
) -> Answer<Protection> {
    app.engine().protect(&caller, &stack, body.unwrap_or_default().resources).await?;
    answer(&app, &stack).await
}

pub(super) async fn unprotect(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    JsonBody(body): JsonBody<Option<Paths>>,
) -> Answer<Protection> {
    app.engine().unprotect(&caller, &stack, body.unwrap_or_default().resources).await?;
    answer(&app, &stack).await
}
