//! Previews and validation with everything that the engine knows, where Heat's routes give less.

use axum::Json;
use axum::extract::State;
use cresset_engine::Preview;
use http::Method;
use serde_json::json;

use crate::app::App;
use crate::auth::{Member, Reader};
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::Reply;
use crate::heat::{StackBody, WriteStack};

fn answer(Preview { resources, warnings, versions, .. }: Preview) -> Reply {
    Ok(Json(json!({"plan": resources, "warnings": warnings, "plugin_versions": versions})))
}

pub(super) async fn create(
    State(app): State<App>,
    user: Reader,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply {
    let caller = user.caller()?;
    answer(
        app.engine()
            .preview_create(caller, body.into_new_stack(&app, &budget, caller).await?)
            .await?,
    )
}

pub(super) async fn update(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    method: Method,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply {
    let update = body.into_update(&app, &budget, &caller, &stack, &method).await?;
    answer(app.engine().preview_update(&caller, &stack, update).await?)
}

pub(super) async fn diagnose(
    State(app): State<App>,
    user: Member,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply {
    let diagnostics = match body.into_submission(&budget).await {
        Ok(submission) => app.engine().validate(user.caller().ok(), &submission).await,
        Err(error) => error.into_diagnostics()?,
    };
    Ok(Json(json!({"diagnostics": diagnostics})))
}
