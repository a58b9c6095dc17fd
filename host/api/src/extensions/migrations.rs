//! This host's half of a project's move from Heat, or back. `cresset migrate` drives it.

use axum::Json;
use axum::extract::State;
use cresset_engine::{
    Arrival, Caller, Leg, Phase, Settings, SoftwareBundle, StackRecord, Tenant, Transit,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::plan::Findings;
use crate::app::App;
use crate::auth::Admin;
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::{Answer, ApiError, Reply};
use crate::heat::StackBody;
use crate::projects::{self, OfProject};
use crate::segments::Segments;

#[derive(Serialize, JsonSchema)]
pub(super) struct MigrationList {
    migrations: Vec<Migration>,
}

#[derive(Serialize, JsonSchema)]
struct Migration {
    project_id: String,
    phase: Phase,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct MovingProject {
    phase: Option<Phase>,
    stacks: Vec<MovingStack>,
}

#[derive(Serialize, JsonSchema)]
struct MovingStack {
    id: String,
    stack_name: String,
    owner_id: String,
    transit: Option<Transit>,
    has_trust: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Moved {
    stack: MovingStack,
    /// With the next two, what a stack takes along when it leaves.
    #[serde(skip_serializing_if = "Option::is_none")]
    export: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    software: Option<SoftwareBundle>,
    #[serde(skip_serializing_if = "Option::is_none")]
    settings: Option<Settings>,
}

fn view(stack: &StackRecord) -> MovingStack {
    MovingStack {
        id: stack.id.to_string(),
        stack_name: stack.name.clone(),
        owner_id: stack.owner_id.clone(),
        transit: stack.transit.clone(),
        has_trust: stack.has_trust(),
    }
}

fn moved(stack: &StackRecord) -> Moved {
    Moved { stack: view(stack), export: None, software: None, settings: None }
}

pub(super) async fn list(State(app): State<App>, admin: Admin) -> Answer<MigrationList> {
    let (own, all) = (admin.caller()?.tenant(), app.engine().phases().await?);
    let here =
        all.into_iter().filter(|(it, _)| (&it.cloud, &it.region) == (&own.cloud, &own.region));
    let view = |(it, phase): (Tenant, Phase)| Migration { project_id: it.project_id, phase };
    Ok(Json(MigrationList { migrations: here.map(view).collect() }))
}

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
) -> Answer<MovingProject> {
    let tenant = project.tenant(&admin)?;
    let (phase, stacks) = (app.engine().phase(&tenant).await?, app.engine().roots(&tenant).await?);
    Ok(Json(MovingProject { phase, stacks: stacks.iter().map(view).collect() }))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewPhase {
    phase: Option<Phase>,
}

pub(super) async fn set_phase(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
    JsonBody(NewPhase { phase }): JsonBody<NewPhase>,
) -> Answer<NewPhase> {
    let tenant = project.tenant(&admin)?;
    if phase.is_some() {
        projects::check(&admin, &tenant.project_id).await?;
    }
    app.engine().set_phase(&tenant, phase).await?;
    let (user, project) = (admin.user_name(), &tenant.project_id);
    tracing::info!(target: "audit", user, project, phase = %json!(phase), "a project is moving");
    Ok(Json(NewPhase { phase }))
}

/// What is wrong with an export's template in that project, as far as shows with no cloud.
pub(super) async fn assess(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Answer<Findings> {
    let found = match body.into_moving_stack(&app, &budget, admin.caller()?).await {
        Ok(new) => {
            app.engine().validate_leaving_open(&project.tenant(&admin)?, &new.submission, &[]).await
        }
        Err(error) => error.into_diagnostics()?,
    };
    Ok(Json(Findings { diagnostics: found }))
}

pub(super) async fn take_in_software(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
    JsonBody(bundle): JsonBody<SoftwareBundle>,
) -> Answer<()> {
    app.engine().take_in_software(&project.tenant(&admin)?, bundle).await?;
    Ok(Json(()))
}

/// The member of the project whose token an admin has sent. The admin's own is for another project.
async fn member(admin: &Admin, tenant: &Tenant, token: &str) -> Reply<Caller> {
    let own = admin.caller()?;
    let token = own.session.validate_token(token).await?;
    let session = token.map(|token| own.session.for_token(&token)).transpose()?;
    let session = session.filter(|session| Tenant::of(session) == *tenant);
    let session =
        session.ok_or_else(|| ApiError::bad_request("token is not valid for that project."))?;
    Ok(Caller { session, admin: false, reader: false, request: None, ..own.clone() })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Copy {
    token: String,
    arrival: Arrival,
    stack: StackBody,
}

pub(super) async fn copy(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
    budget: Budget,
    JsonBody(Copy { token, arrival, stack }): JsonBody<Copy>,
) -> Answer<Moved> {
    let caller = member(&admin, &project.tenant(&admin)?, &token).await?;
    let new = stack.into_moving_stack(&app, &budget, &caller).await?;
    Ok(Json(moved(&app.engine().copy(&caller, new, arrival).await?)))
}

#[derive(Deserialize)]
pub(super) struct OfStack {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "NextLeg")]
pub(super) struct Step {
    token: String,
    step: Leg,
}

pub(super) async fn take_leg(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
    Segments(OfStack { id }): Segments<OfStack>,
    JsonBody(Step { token, step }): JsonBody<Step>,
) -> Answer<Moved> {
    let caller = member(&admin, &project.tenant(&admin)?, &token).await?;
    let stack = app.engine().take_leg(&caller, &id, step).await?;
    let mut answer = moved(&stack);
    if step == Leg::Leave {
        let (export, software) = app.engine().luggage(&stack).await?;
        (answer.export, answer.software) = (Some(export), Some(software));
        answer.settings = Some(stack.settings);
    }
    Ok(Json(answer))
}
