//! What each project uses, and its quotas.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use cresset_contract::{Method, Object, Request};
use cresset_engine::Tenant;
use serde::Deserialize;
use serde_json::json;

use crate::app::App;
use crate::auth::{Actor, Admin, Reader};
use crate::body;
use crate::error::{ApiError, Reply};
use crate::segments::Segments;

/// Keystone's limit.
const LONGEST_PROJECT_ID: usize = 64;

const MOST_BODY_BYTES: usize = 4_096;

#[derive(Deserialize)]
pub(super) struct OfProject {
    name: String,
}

impl OfProject {
    /// The project, in the admin's own cloud and region.
    fn tenant(self, admin: &Actor) -> Reply<Tenant> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if self.name.len() > LONGEST_PROJECT_ID || !self.name.chars().all(is_plain) {
            return Err(ApiError::bad_request("That is not the id of a project."));
        }
        let own = admin.caller()?.tenant();
        Ok(if self.name == "-" { own } else { Tenant { project_id: self.name, ..own } })
    }
}

/// Quotas for a name, or for a mistyped id, would limit nobody. An admin whom Keystone does not
/// let ask is taken at their word.
async fn check_exists(admin: &Actor, id: &str) -> Reply<()> {
    let request = Request::new("identity", Method::Get, format!("/projects/{id}"));
    match admin.caller()?.session.send(&request).await {
        Ok(response) if response.status == 404 => Err(ApiError::bad_request(format!(
            "No project has the id {id}. `openstack project list` gives the id for a name."
        ))),
        _ => Ok(()),
    }
}

pub(super) async fn own(State(app): State<App>, user: Reader) -> Reply {
    Ok(Json(json!({"quota": app.engine().usage(&user.caller()?.tenant()).await?})))
}

pub(super) async fn list(State(app): State<App>, admin: Admin) -> Reply {
    Ok(Json(json!({"quotas": app.engine().usage_of_all(&admin.caller()?.tenant()).await?})))
}

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
) -> Reply {
    Ok(Json(json!({"quota": app.engine().usage(&project.tenant(&admin)?).await?})))
}

pub(super) async fn set(
    State(app): State<App>,
    admin: Admin,
    Segments(project): Segments<OfProject>,
    request: Body,
) -> Reply {
    // It is not charged, so that an admin can raise a budget of their own that is used up.
    let changes: Object = body::parse(&body::read(request, MOST_BODY_BYTES).await?)?;
    let tenant = project.tenant(&admin)?;
    if changes.values().any(|value| !value.is_null()) {
        check_exists(&admin, &tenant.project_id).await?;
    }
    let usage = app.engine().set_quotas(&tenant, changes).await?;
    let (project, quotas) = (&usage.project_id, json!(usage.quotas));
    tracing::info!(target: "audit", user = admin.user_name(), project, %quotas, "quotas were set");
    Ok(Json(json!({"quota": usage})))
}
