//! Previews and validation with everything that the engine knows, where Heat's routes give less.

use axum::Json;
use axum::extract::State;
use cresset_engine::{Chosen, Preview};
use http::Method;
use serde::Deserialize;
use serde_json::json;

use crate::app::App;
use crate::auth::{Member, Reader};
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::Reply;
use crate::heat::{LiveStack, StackBody};

pub(super) fn answer(
    Preview { resources, warnings, versions, other_changes, .. }: Preview,
) -> Reply {
    Ok(Json(json!({
        "plan": resources,
        "warnings": warnings,
        "plugin_versions": versions,
        "other_changes": other_changes,
    })))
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
    LiveStack { caller, stack }: LiveStack,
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
    let diagnostics = match body.into_submission(&app, &budget, user.caller().ok()).await {
        Ok(submission) => app.engine().validate(user.caller().ok(), &submission).await,
        Err(error) => error.into_diagnostics()?,
    };
    Ok(Json(json!({"diagnostics": diagnostics})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a JSON object")]
pub(super) struct Choice {
    objects: Vec<Chosen>,
}

pub(super) async fn generate(
    State(app): State<App>,
    user: Reader,
    JsonBody(Choice { objects }): JsonBody<Choice>,
) -> Reply {
    Ok(Json(json!(app.engine().generate(user.caller()?, &objects).await?)))
}
