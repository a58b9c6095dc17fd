//! What each project uses, and its quotas.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use cresset_contract::Object;
use cresset_engine::Usage;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::app::App;
use crate::auth::{Admin, Reader};
use crate::error::Answer;
use crate::projects::OfProject;
use crate::segments::Segments;
use crate::{body, projects};

const MOST_BODY_BYTES: usize = 4_096;

#[derive(Serialize, JsonSchema)]
pub(super) struct OneQuota {
    quota: Usage,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct QuotaList {
    quotas: Vec<Usage>,
}

pub(super) async fn own(State(app): State<App>, user: Reader) -> Answer<OneQuota> {
    Ok(Json(OneQuota { quota: app.engine().usage(&user.caller()?.tenant()).await? }))
}

pub(super) async fn list(State(app): State<App>, admin: Admin) -> Answer<QuotaList> {
    Ok(Json(QuotaList { quotas: app.engine().usage_of_all(&admin.caller()?.tenant()).await? }))
}

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
) -> Answer<OneQuota> {
    Ok(Json(OneQuota { quota: app.engine().usage(&project.tenant(&admin)?).await? }))
}

pub(super) async fn set(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
    request: Body,
) -> Answer<OneQuota> {
    // It is not charged, so that an admin can raise a budget of their own that is used up.
    let changes: Object = body::parse(&body::read(request, MOST_BODY_BYTES).await?)?;
    let tenant = project.tenant(&admin)?;
    if changes.values().any(|value| !value.is_null()) {
        projects::check(&admin, &tenant.project_id).await?;
    }
    let usage = app.engine().set_quotas(&tenant, changes).await?;
    let (project, quotas) = (&usage.project_id, json!(usage.quotas));
    tracing::info!(target: "audit", user = admin.user_name(), project, %quotas, "quotas were set");
    Ok(Json(OneQuota { quota: usage }))
}
