//! `plugin inspect`, `install`, `list`, `remove`, `revoke`, `pin`, `unpin` and `bar`.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use cresset_sandbox::{Listed, Report};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::source::RegistryFlags;
use super::{conclude, view};
use crate::client::{Body, Refusal, Route};
use crate::context::Context;
use crate::output::{eprint, plain, print, warning};
use crate::prompt;

/// Whose plugins are meant. With neither flag, those that are installed for all.
#[derive(clap::Args)]
pub struct Owner {
    /// Your project's own plugins
    #[arg(long)]
    private: bool,
    /// Another project's own plugins, as an admin
    #[arg(long, value_name = "ID", conflicts_with = "private")]
    project: Option<String>,
}

#[derive(clap::Args)]
pub struct Inspect {
    /// A file, an oci:// reference, or an installed plugin: NAME, NAME@VERSION or sha256:HEX
    plugin: String,
    /// Mark the rights that are new since this file or reference [default: the installed version]
    #[arg(long, value_name = "PLUGIN")]
    since: Option<String>,
    #[command(flatten)]
    owner: Owner,
    #[command(flatten)]
    registry: RegistryFlags,
}

#[derive(clap::Args)]
pub struct Install {
    /// A file, or a reference such as oci://registry.example.org/acme/dns:1.0.0
    plugin: String,
    /// Approve the rights that it asks for, without a question
    #[arg(short, long)]
    yes: bool,
    /// For development: accept a plugin that is unsigned, untrusted or altered, or a new build
    /// of an installed version
    #[arg(long)]
    dev: bool,
    #[command(flatten)]
    owner: Owner,
    #[command(flatten)]
    registry: RegistryFlags,
}

#[derive(clap::Args)]
pub struct List {
    /// Leave out the built-in plugins
    #[arg(long)]
    installed: bool,
    #[command(flatten)]
    owner: Owner,
}

#[derive(clap::Args)]
pub struct Target {
    /// NAME for every version, NAME@VERSION, or sha256:HEX
    plugin: String,
    #[command(flatten)]
    owner: Owner,
}

#[derive(clap::Args)]
pub struct Revoke {
    #[command(flatten)]
    target: Target,
    /// Let it run again
    #[arg(long)]
    undo: bool,
}

#[derive(clap::Args)]
pub struct Bar {
    /// The project's id
    project: Option<String>,
    /// Take its uploads again
    #[arg(long, requires = "project")]
    undo: bool,
}

impl Owner {
    fn route(&self, segments: &[&str]) -> Route {
        let route = segments.iter().fold(Route::new("plugins"), |route, next| route.push(next));
        match &self.project {
            Some(project) => route.query("project", project).without_cloud(),
            None if self.private => route.query("private", "true"),
            None => route.without_cloud(),
        }
    }

    async fn installed(&self, name: &str, context: &Context) -> Result<Report> {
        report_in(context.api().await?.get(self.route(&[name])).await?)
    }
}

fn report_in(mut answer: Value) -> Result<Report> {
    serde_json::from_value(answer["plugin"].take()).context("the server's answer is malformed")
}

pub async fn inspect(args: Inspect, context: &Context) -> Result<()> {
    let of_file = async |source: &str| -> Result<Report> {
        Report::of_file(&args.registry.fetch(source).await?).with_context(|| source.to_owned())
    };
    let given = &args.plugin;
    let is_file = given.contains('/') || given.ends_with(".wasm") || Path::new(given).is_file();
    let bytes = if is_file { Some(args.registry.fetch(given).await?) } else { None };
    let mut report = match &bytes {
        Some(bytes) => Report::of_file(bytes).with_context(|| given.to_owned())?,
        None => args.owner.installed(given, context).await?,
    };
    let earlier = match &args.since {
        Some(source) => Some(of_file(source).await?),
        None if is_file => installed_version(&report.name, &args.owner, context).await,
        None => None,
    };
    if let Some(earlier) = earlier.filter(|earlier| earlier.digest != report.digest) {
        report.compare_with(&earlier.manifest());
    }
    let may_break = args.since.is_none() && report.changes.iter().any(|change| change.breaks);
    if let Some(bytes) = bytes.filter(|_| may_break) {
        let route = args.owner.route(&[]).query("development", true).query("dry_run", true);
        match context.api().await?.send(Method::POST, route, Body::Bytes(bytes)).await {
            Ok(review) => report.broken_stacks = report_in(review)?.broken_stacks,
            Err(error) => warning(format!("the stacks that use it were not checked: {error:#}")),
        }
    }
    warn_of_sharing(&report, context).await;
    match context.out.is_for_people() {
        true => print(view::render(&report, view::Detail::Schemas)),
        false => context.out.record(&json!(report)),
    }
}

/// Says what it means if the plugin reaches an endpoint that all projects share.
async fn warn_of_sharing(report: &Report, context: &Context) {
    let shared = async {
        if context.endpoint()?.is_none() {
            let endpoints = context.config()?.cloud.endpoints.into_iter();
            return Ok(Vec::from_iter(endpoints.filter(|(_, it)| it.shared).map(|(name, _)| name)));
        }
        let listed = context.api().await?.get(Route::new("credentials")).await?;
        let all = listed["credentials"].as_array().into_iter().flatten();
        anyhow::Ok(all.filter(|it| it["shared"] == true).map(|it| plain(&it["endpoint"])).collect())
    };
    let mut shared = shared.await.unwrap_or_default();
    let grants = || report.types.iter().flat_map(|of| &of.manifest.capabilities.cloud);
    shared.retain(|name| grants().any(|grant| grant.service == *name));
    shared.iter().for_each(|name| warning(cresset_cloud::sharing_note(name)));
}

/// A file can be inspected with no state and no server.
async fn installed_version(name: &str, owner: &Owner, context: &Context) -> Option<Report> {
    if !context.has_local_state() && !matches!(context.endpoint(), Ok(Some(_))) {
        return None;
    }
    let error = match owner.installed(name, context).await {
        Ok(report) => return Some(report),
        Err(error) => error,
    };
    if !Refusal::is(&error, StatusCode::NOT_FOUND) {
        warning(format!("not compared with the installed version: {error:#}"));
    }
    None
}

pub async fn install(args: Install, context: &Context) -> Result<()> {
    let bytes = args.registry.fetch(&args.plugin).await?;
    let api = context.api().await?;
    let send = async |dry_run: bool, bytes| -> Result<Report> {
        let route = args.owner.route(&[]).query("development", args.dev);
        let route = route.query("dry_run", dry_run);
        let answer = api.send(Method::POST, route, Body::Bytes(bytes)).await;
        report_in(answer.with_context(|| format!("cannot install {}", args.plugin))?)
    };
    let review = send(true, bytes.clone()).await?;
    eprint(view::render(&review, view::Detail::Rights));
    review.warnings.iter().for_each(warning);
    warn_of_sharing(&review, context).await;
    if !args.yes && review.rights().any(|right| right.new || review.compared_with.is_none()) {
        ensure!(prompt::is_possible(), "read the rights above, and pass --yes to grant them");
        prompt::confirm("Grant these rights?").await?;
    }
    let report = send(false, bytes).await?;
    conclude(context, &format!("Installed {} {}", report.name, report.version), &json!(report))
}

pub async fn list(args: &List, context: &Context) -> Result<()> {
    let mut plugins = listed_in(context.api().await?.get(args.owner.route(&[])).await?)?;
    plugins.retain(|plugin| !(args.installed && plugin.builtin));
    view::list(&plugins, context)
}

pub async fn remove(args: &Target, context: &Context) -> Result<()> {
    let answer = context.api().await?.delete(args.owner.route(&[&args.plugin])).await?;
    announce("Removed", &listed_in(answer)?, context)
}

pub async fn revoke(args: &Revoke, context: &Context) -> Result<()> {
    let route = args.target.owner.route(&[&args.target.plugin, "revocation"]);
    let api = context.api().await?;
    if !args.undo {
        return announce("Revoked", &listed_in(api.put(route, &json!({})).await?)?, context);
    }
    let plugins = listed_in(api.delete(route).await?)?;
    if let Some(Listed { name, version, .. }) = plugins.iter().find(|plugin| plugin.revoked) {
        bail!("{name} {version} stays revoked: that was done for all projects, by its digest");
    }
    announce("Reinstated", &plugins, context)
}

pub async fn pin(args: &Target, context: &Context) -> Result<()> {
    let answer =
        context.api().await?.put(args.owner.route(&[&args.plugin, "pin"]), &json!({})).await?;
    announce("Pinned", &listed_in(answer)?, context)
}

pub async fn unpin(args: &Target, context: &Context) -> Result<()> {
    let answer = context.api().await?.delete(args.owner.route(&[&args.plugin, "pin"])).await?;
    announce("Unpinned. Creates and updates now use", &listed_in(answer)?, context)
}

pub async fn bar(args: &Bar, context: &Context) -> Result<()> {
    let (api, route) = (context.api().await?, Route::new("plugin_bars").without_cloud());
    let answer = match &args.project {
        Some(project) if args.undo => api.delete(route.push(project)).await?,
        Some(project) => api.put(route.push(project), &json!({})).await?,
        None => api.get(route).await?,
    };
    let projects = answer["projects"].as_array().into_iter().flatten();
    context.out.list(
        &[("Barred project", "project")],
        &Vec::from_iter(projects.map(|id| json!({"project": id}))),
    )
}

fn listed_in(mut answer: Value) -> Result<Vec<Listed>> {
    serde_json::from_value(answer["plugins"].take()).context("the server's answer is malformed")
}

fn announce(verb: &str, plugins: &[Listed], context: &Context) -> Result<()> {
    if !context.out.is_for_people() {
        return view::list(plugins, context);
    }
    let names: Vec<_> = plugins.iter().map(|one| format!("{} {}", one.name, one.version)).collect();
    conclude(context, &format!("{verb} {}", names.join(", ")), &Value::Null)
}
