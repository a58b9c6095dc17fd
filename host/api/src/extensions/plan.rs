//! Previews and validation with everything that the engine knows, where Heat's routes give less.

use axum::Json;
use axum::extract::State;
use cresset_engine::Preview;
use http::Method;
use serde_json::json;

use crate::Host;
use crate::auth::{Member, Reader};
use crate::body::JsonBody;
use crate::error::Reply;
use crate::heat::{StackBody, WriteStack};

fn answer(Preview { resources, warnings, .. }: Preview) -> Reply {
    Ok(Json(json!({"plan": resources, "warnings": warnings})))
}

pub(super) async fn create(
    State(host): State<Host>,
    user: Reader,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply {
    let caller = user.caller()?;
    answer(host.engine().preview_create(caller, body.into_new_stack(&host, caller).await?).await?)
}

pub(super) async fn update(
    State(host): State<Host>,
    WriteStack { caller, stack }: WriteStack,
    method: Method,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply {
    let update = body.into_update(&host, &caller, &stack, &method).await?;
    answer(host.engine().preview_update(&caller, &stack, update).await?)
}

pub(super) async fn diagnose(
    State(host): State<Host>,
    user: Member,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply {
    let diagnostics = match body.into_submission(&host).await {
        Ok(submission) => host.engine().validate(user.caller().ok(), &submission).await,
        Err(error) => error.into_diagnostics()?,
    };
    Ok(Json(json!({"diagnostics": diagnostics})))
}
