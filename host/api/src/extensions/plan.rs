//! Previews and validation with everything that the engine knows, where Heat's routes give less.

use axum::Json;
use axum::extract::State;
use cresset_engine::{Chosen, Generated, Planned, Preview, VersionChange};
use cresset_template::Diagnostic;
use http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::auth::{Member, Reader};
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::Answer;
use crate::heat::{LiveStack, StackBody};

/// What a create or an update would do.
#[derive(Serialize, JsonSchema)]
pub(super) struct Plan {
    plan: Vec<Planned>,
    warnings: Vec<Diagnostic>,
    plugin_versions: Vec<VersionChange>,
    /// The outputs, tags and hidden parameters that change.
    other_changes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Findings {
    pub diagnostics: Vec<Diagnostic>,
}

impl From<Preview> for Plan {
    fn from(Preview { resources, warnings, versions, other_changes, .. }: Preview) -> Self {
        Self { plan: resources, warnings, plugin_versions: versions, other_changes }
    }
}

pub(super) async fn create(
    State(app): State<App>,
    user: Reader,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Answer<Plan> {
    let caller = user.caller()?;
    let new = body.into_new_stack(&app, &budget, caller).await?;
    Ok(Json(app.engine().preview_create(caller, new).await?.into()))
}

pub(super) async fn update(
    State(app): State<App>,
    LiveStack { caller, stack }: LiveStack,
    method: Method,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Answer<Plan> {
    let update = body.into_update(&app, &budget, &caller, &stack, &method).await?;
    Ok(Json(app.engine().preview_update(&caller, &stack, update).await?.into()))
}

pub(super) async fn diagnose(
    State(app): State<App>,
    user: Member,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Answer<Findings> {
    let diagnostics = match body.into_submission(&app, &budget, user.caller().ok()).await {
        Ok(submission) => app.engine().validate(user.caller().ok(), &submission).await,
        Err(error) => error.into_diagnostics()?,
    };
    Ok(Json(Findings { diagnostics }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a JSON object")]
pub(super) struct Choice {
    objects: Vec<Chosen>,
}

pub(super) async fn generate(
    State(app): State<App>,
    user: Reader,
    JsonBody(Choice { objects }): JsonBody<Choice>,
) -> Answer<Generated> {
    Ok(Json(app.engine().generate(user.caller()?, &objects).await?))
}
