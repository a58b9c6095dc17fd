//! Plugins and their publishers. An admin manages those for all, and a member a project's own.

use axum::body::Body;
use axum::extract::State;
use axum::routing::{delete, get, put};
use axum::{Json, Router};
use cresset_engine::Tenant;
use cresset_sandbox::{Error, MAX_PLUGIN_BYTES, Selector, TrustedKey, Upload};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use crate::accounts::Role;
use crate::app::App;
use crate::auth::{Actor, Admin, Member, Reader};
use crate::body::{self, JsonBody};
use crate::error::{ApiError, Reply};
use crate::heat::PROJECT;
use crate::projects;
use crate::query::Query;
use crate::segments::Segments;

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route(&format!("{PROJECT}/plugins"), get(list).post(install))
        .route(&format!("{PROJECT}/plugins/{{name}}"), get(show).delete(remove))
        .route(&format!("{PROJECT}/plugins/{{name}}/revocation"), put(revoke).delete(revoke))
        .route(&format!("{PROJECT}/plugins/{{name}}/pin"), put(pin).delete(unpin))
        .route(&format!("{PROJECT}/plugin_logs"), get(logs))
        .route(&format!("{PROJECT}/plugin_bars"), get(bars))
        .route(&format!("{PROJECT}/plugin_bars/{{name}}"), put(bar).delete(bar))
        .route(&format!("{PROJECT}/plugin_keys"), get(keys).post(trust))
        .route(&format!("{PROJECT}/plugin_keys/{{name}}"), delete(distrust))
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Invalid(_) => Self::refused("InvalidPlugin", message),
            Error::Forbidden(_) => Self::forbidden(message),
            Error::Conflict(_) | Error::Revoked(_) => Self::conflict("PluginConflict", message),
            Error::NotFound(_) => Self::new(StatusCode::NOT_FOUND, "EntityNotFound", message),
            Error::Host(_) | Error::Store(_) => Self::internal(message),
        }
    }
}

/// The project whose plugins are looked at: the caller's, or for an admin `?project=ID`.
fn viewed<'a>(actor: &'a Actor, query: &'a Query) -> Reply<Option<&'a str>> {
    match query.get("project") {
        Some("") => Err(ApiError::bad_request("The project's id is empty.")),
        Some(other) => actor.require(Role::Admin).map(|()| Some(other)),
        None => Ok(actor.project_id()),
    }
}

/// The project whose own plugins are changed. None: those for all, which takes an admin.
fn owner<'a>(actor: &'a Actor, query: &'a Query) -> Reply<Option<&'a str>> {
    if query.get("project").is_none() {
        if query.is_set("private")? {
            actor.caller()?;
        } else {
            return actor.require(Role::Admin).map(|()| None);
        }
    }
    viewed(actor, query)
}

fn audit(actor: &Actor, tenant: Option<&str>, change: &str, plugin: &str, digest: &str) {
    tracing::info!(target: "audit", user = actor.user_name(), tenant, change, plugin, digest);
}

async fn list(State(app): State<App>, actor: Reader, query: Query) -> Reply {
    Ok(Json(json!({"plugins": app.registry().list(viewed(&actor, &query)?).await?})))
}

async fn show(
    State(app): State<App>,
    actor: Reader,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Reply {
    let report = app.registry().report(viewed(&actor, &query)?, &name.parse()?).await?;
    Ok(Json(json!({"plugin": report})))
}

async fn install(State(app): State<App>, actor: Member, query: Query, file: Body) -> Reply {
    let (registry, project) = (app.registry(), owner(&actor, &query)?);
    let (development, dry_run) = (query.is_set("development")?, query.is_set("dry_run")?);
    let _turn = project.map(|project| registry.upload_turn(project)).transpose()?;
    let bytes = body::read(file, MAX_PLUGIN_BYTES).await?.into();
    let upload = Upload { bytes, project: project.map(str::to_owned), development };
    if dry_run {
        let mut report = registry.review(upload).await?;
        if report.changes.iter().any(|change| change.breaks) {
            report.broken_stacks = app.engine().broken_by(&report.manifest(), project).await?;
        }
        return Ok(Json(json!({"plugin": report})));
    }
    let report = registry.install(upload).await?;
    let change = if development { "install for development" } else { "install" };
    audit(&actor, project, change, &report.name, &report.digest);
    Ok(Json(json!({"plugin": report})))
}

async fn remove(
    State(app): State<App>,
    actor: Member,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Reply {
    let (project, which) = (owner(&actor, &query)?, name.parse::<Selector>()?);
    let users = async |digest: String| -> Reply<Vec<String>> {
        let resources = app.engine().plugin_users(&digest, project).await?;
        let report = app.registry().report(project, &Selector::Digest(digest.clone())).await?;
        let types = Vec::from_iter(report.types.iter().map(|of| of.manifest.name.clone()));
        match resources.is_empty() {
            true => Ok(app.engine().stacks_naming(&digest, &types, project).await?),
            false => Ok(resources),
        }
    };
    let removed = app.registry().remove(project, &which, &users).await?;
    removed.iter().for_each(|one| audit(&actor, project, "remove", &one.name, &one.digest));
    Ok(Json(json!({"plugins": removed})))
}

/// PUT revokes, and DELETE takes that back.
async fn revoke(
    State(app): State<App>,
    actor: Member,
    method: Method,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Reply {
    let (project, revoked) = (owner(&actor, &query)?, method == Method::PUT);
    let changed = app.registry().set_revoked(project, &name.parse()?, revoked).await?;
    let change = if revoked { "revoke" } else { "reinstate" };
    changed.iter().for_each(|one| audit(&actor, project, change, &one.name, &one.digest));
    Ok(Json(json!({"plugins": changed})))
}

async fn pin(
    State(app): State<App>,
    actor: Member,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Reply {
    let project = owner(&actor, &query)?;
    let pinned = app.registry().pin(project, &name.parse()?).await?;
    audit(&actor, project, "pin", &pinned.name, &pinned.digest);
    Ok(Json(json!({"plugins": [pinned]})))
}

async fn unpin(
    State(app): State<App>,
    actor: Member,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Reply {
    let (project, name) = (owner(&actor, &query)?, name.split('@').next().unwrap_or_default());
    app.registry().unpin(project, name).await?;
    audit(&actor, project, "unpin", name, "");
    let mut current = app.registry().list(project).await?;
    current.retain(|plugin| plugin.name == name && plugin.current);
    Ok(Json(json!({"plugins": current})))
}

/// A shared plugin may log what the operator has configured for it, so only an admin reads that.
async fn logs(State(app): State<App>, actor: Member, query: Query) -> Reply {
    let own = actor.caller()?.tenant();
    let project_id = viewed(&actor, &query)?.unwrap_or(&own.project_id).to_owned();
    let mut logs = app.engine().plugin_logs(&Tenant { project_id, ..own }).await?;
    logs.retain(|log| log.is_private || actor.has(Role::Admin));
    logs.retain(|log| query.get("plugin").is_none_or(|name| log.plugin == name));
    Ok(Json(json!({"logs": logs})))
}

async fn bars(State(app): State<App>, _: Admin) -> Reply {
    Ok(Json(json!({"projects": app.registry().barred().await?})))
}

/// PUT bars a project, and DELETE takes that back.
async fn bar(
    State(app): State<App>,
    actor: Admin,
    method: Method,
    Segments(Named { name }): Segments<Named>,
) -> Reply {
    let is_barred = method == Method::PUT;
    if is_barred {
        projects::check(&actor, &name).await?;
    }
    app.registry().set_barred(&name, is_barred).await?;
    audit(&actor, Some(&name), if is_barred { "bar" } else { "lift bar" }, "", "");
    bars(State(app), actor).await
}

async fn keys(State(app): State<App>, _: Admin) -> Reply {
    Ok(Json(json!({"keys": app.registry().trusted().await?})))
}

async fn trust(State(app): State<App>, actor: Admin, JsonBody(key): JsonBody<TrustedKey>) -> Reply {
    app.registry().trust(key.clone()).await?;
    Ok(audited_key(&actor, "trust", &key))
}

async fn distrust(
    State(app): State<App>,
    actor: Admin,
    Segments(Named { name }): Segments<Named>,
) -> Reply {
    Ok(audited_key(&actor, "distrust", &app.registry().distrust(&name).await?))
}

fn audited_key(actor: &Actor, change: &str, trusted: &TrustedKey) -> Json<serde_json::Value> {
    let TrustedKey { name: publisher, key } = trusted;
    tracing::info!(target: "audit", user = actor.user_name(), change, publisher, %key);
    Json(json!({"key": trusted}))
}
