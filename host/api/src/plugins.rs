//! Plugins and their publishers. An admin manages those for all, and a member a project's own.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use cresset_engine::{PluginLog, Tenant};
use cresset_sandbox::{Error, Listed, MAX_PLUGIN_BYTES, Report, Selector, TrustedKey, Upload};
use http::{Method, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::accounts::Role;
use crate::app::App;
use crate::auth::{Actor, Admin, Member, Reader};
use crate::body::{self, JsonBody};
use crate::described::Parameter::{self, Flag, Text};
use crate::described::{Routes, Takes};
use crate::error::{Answer, ApiError, Reply};
use crate::heat::PROJECT;
use crate::projects;
use crate::query::Query;
use crate::segments::Segments;

/// Whose plugins are meant, if not those for all.
const WHOSE: &[Parameter] = &[Text("project"), Flag("private")];

pub(crate) fn routes() -> Routes {
    Routes::default()
        .below(PROJECT)
        .get("/plugins", list, "List each version of each plugin")
        .query(&[Text("project")])
        .post("/plugins", install, "Install a plugin, or review it")
        .query(&[Text("project"), Flag("private"), Flag("development"), Flag("dry_run")])
        .taking(Takes::Bytes)
        .get("/plugins/{name}", show, "A plugin's types and rights")
        .query(&[Text("project"), Text("since")])
        .delete("/plugins/{name}", remove, "Remove a plugin")
        .query(WHOSE)
        .put("/plugins/{name}/revocation", revoke, "Revoke a plugin")
        .query(WHOSE)
        .delete("/plugins/{name}/revocation", revoke, "Reinstate a plugin")
        .query(WHOSE)
        .put("/plugins/{name}/pin", pin, "Keep new resources on one version")
        .query(WHOSE)
        .delete("/plugins/{name}/pin", unpin, "Let new resources use the newest version")
        .query(WHOSE)
        .get("/plugin_logs", logs, "What plugins have lately logged")
        .query(&[Text("project"), Text("plugin")])
        .get("/plugin_bars", bars, "List the projects that may not upload")
        .put("/plugin_bars/{name}", bar, "Bar a project from uploading")
        .delete("/plugin_bars/{name}", bar, "Lift a project's bar")
        .get("/plugin_keys", keys, "List the trusted publishers")
        .post("/plugin_keys", trust, "Trust a publisher")
        .delete("/plugin_keys/{name}", distrust, "Stop trusting a publisher")
}

#[derive(Serialize, JsonSchema)]
struct PluginList {
    plugins: Vec<Listed>,
}

#[derive(Serialize, JsonSchema)]
struct OnePlugin {
    plugin: Report,
}

#[derive(Serialize, JsonSchema)]
struct LogList {
    logs: Vec<PluginLog>,
}

#[derive(Serialize, JsonSchema)]
struct BarList {
    projects: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct KeyList {
    keys: Vec<TrustedKey>,
}

#[derive(Serialize, JsonSchema)]
struct OneKey {
    key: TrustedKey,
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

async fn list(State(app): State<App>, actor: Reader, query: Query) -> Answer<PluginList> {
    Ok(Json(PluginList { plugins: app.registry().list(viewed(&actor, &query)?).await? }))
}

async fn show(
    State(app): State<App>,
    actor: Reader,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Answer<OnePlugin> {
    let (registry, project) = (app.registry(), viewed(&actor, &query)?);
    let mut report = registry.report(project, &name.parse()?).await?;
    if let Some(earlier) = query.get("since") {
        report.compare_with(&registry.report(project, &earlier.parse()?).await?.manifest());
    }
    Ok(Json(OnePlugin { plugin: report }))
}

async fn install(
    State(app): State<App>,
    actor: Member,
    query: Query,
    file: Body,
) -> Answer<OnePlugin> {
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
        return Ok(Json(OnePlugin { plugin: report }));
    }
    let report = registry.install(upload).await?;
    let change = if development { "install for development" } else { "install" };
    audit(&actor, project, change, &report.name, &report.digest);
    Ok(Json(OnePlugin { plugin: report }))
}

async fn remove(
    State(app): State<App>,
    actor: Member,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Answer<PluginList> {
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
    Ok(Json(PluginList { plugins: removed }))
}

/// PUT revokes, and DELETE takes that back.
async fn revoke(
    State(app): State<App>,
    actor: Member,
    method: Method,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Answer<PluginList> {
    let (project, revoked) = (owner(&actor, &query)?, method == Method::PUT);
    let changed = app.registry().set_revoked(project, &name.parse()?, revoked).await?;
    let change = if revoked { "revoke" } else { "reinstate" };
    changed.iter().for_each(|one| audit(&actor, project, change, &one.name, &one.digest));
    Ok(Json(PluginList { plugins: changed }))
}

async fn pin(
    State(app): State<App>,
    actor: Member,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Answer<PluginList> {
    let project = owner(&actor, &query)?;
    let pinned = app.registry().pin(project, &name.parse()?).await?;
    audit(&actor, project, "pin", &pinned.name, &pinned.digest);
    Ok(Json(PluginList { plugins: vec![pinned] }))
}

async fn unpin(
    State(app): State<App>,
    actor: Member,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Answer<PluginList> {
    let (project, name) = (owner(&actor, &query)?, name.split('@').next().unwrap_or_default());
    app.registry().unpin(project, name).await?;
    audit(&actor, project, "unpin", name, "");
    let mut current = app.registry().list(project).await?;
    current.retain(|plugin| plugin.name == name && plugin.current);
    Ok(Json(PluginList { plugins: current }))
}

/// A shared plugin may log what the operator has configured for it, so only an admin reads that.
async fn logs(State(app): State<App>, actor: Member, query: Query) -> Answer<LogList> {
    let own = actor.caller()?.tenant();
    let project_id = viewed(&actor, &query)?.unwrap_or(&own.project_id).to_owned();
    let mut logs = app.engine().plugin_logs(&Tenant { project_id, ..own }).await?;
    logs.retain(|log| log.is_private || actor.has(Role::Admin));
    logs.retain(|log| query.get("plugin").is_none_or(|name| log.plugin == name));
    Ok(Json(LogList { logs }))
}

async fn bars(State(app): State<App>, _: Admin) -> Answer<BarList> {
    Ok(Json(BarList { projects: app.registry().barred().await? }))
}

/// PUT bars a project, and DELETE takes that back.
async fn bar(
    State(app): State<App>,
    actor: Admin,
    method: Method,
    Segments(Named { name }): Segments<Named>,
) -> Answer<BarList> {
    let is_barred = method == Method::PUT;
    if is_barred {
        projects::check(&actor, &name).await?;
    }
    app.registry().set_barred(&name, is_barred).await?;
    audit(&actor, Some(&name), if is_barred { "bar" } else { "lift bar" }, "", "");
    bars(State(app), actor).await
}

async fn keys(State(app): State<App>, _: Admin) -> Answer<KeyList> {
    Ok(Json(KeyList { keys: app.registry().trusted().await? }))
}

async fn trust(
    State(app): State<App>,
    actor: Admin,
    JsonBody(key): JsonBody<TrustedKey>,
) -> Answer<OneKey> {
    app.registry().trust(key.clone()).await?;
    Ok(audited_key(&actor, "trust", &key))
}

async fn distrust(
    State(app): State<App>,
    actor: Admin,
    Segments(Named { name }): Segments<Named>,
) -> Answer<OneKey> {
    Ok(audited_key(&actor, "distrust", &app.registry().distrust(&name).await?))
}

fn audited_key(actor: &Actor, change: &str, trusted: &TrustedKey) -> Json<OneKey> {
    let TrustedKey { name: publisher, key } = trusted;
    tracing::info!(target: "audit", user = actor.user_name(), change, publisher, %key);
    Json(OneKey { key: trusted.clone() })
}
