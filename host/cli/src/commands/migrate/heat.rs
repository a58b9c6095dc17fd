//! The calls to Heat.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use cresset_cloud::Session;
use http::StatusCode;
use serde_json::{Value, json};
use url::Url;

use super::{items, text};
use crate::client::{Api, Refusal, Remote, Route};

const PAGE: usize = 500;

/// More levels than any Heat allows.
const ALL_LEVELS: u32 = 100;

const POLL: Duration = Duration::from_secs(1);

/// How long Heat may take to adopt a stack, or to let go of one.
const PATIENCE: Duration = Duration::from_secs(3600);

/// How long Heat may take to drop a stack's credentials after it has shown the delete as complete.
/// An abandon of a nested stack fails if it meets that.
const TIDYING: Duration = Duration::from_secs(60);

/// Heat, as one user sees it. An admin sees every project.
pub(super) struct Heat {
    url: Url,
    project: String,
    pub api: Api,
}

/// A project's configs and deployments, as Heat lists them.
#[derive(Default)]
pub(super) struct Software {
    pub configs: BTreeSet<String>,
    pub deployments: Vec<Value>,
}

impl Heat {
    pub async fn connect(url: &Url, admin: &Session) -> Result<Self> {
        let heat = Self::at(url, admin)?;
        let build = heat.api.get(Route::new("build_info")).await;
        let build = build.with_context(|| format!("cannot reach Heat at {url}"))?;
        // It would be told to let go of the very stacks that it has just taken.
        let is_cresset = text(&build["api"], "revision").starts_with("cresset");
        ensure!(!is_cresset, "{url} is Cresset: give --heat the address of Heat itself");
        Ok(heat)
    }

    fn at(url: &Url, session: &Session) -> Result<Self> {
        let api = Api::Remote(Box::new(Remote::new(url, session.clone())?));
        Ok(Self { url: url.clone(), project: session.identity().project_id.clone(), api })
    }

    /// The same Heat, for another user.
    pub fn as_seen_by(&self, session: &Session) -> Result<Self> {
        Self::at(&self.url, session)
    }

    pub fn route(&self, collection: &str) -> Route {
        Route::of_heat(&self.project, collection)
    }

    /// The route of a stack, given as a list shows it.
    pub fn route_of(&self, stack: &Value) -> Route {
        self.route("stacks").push(text(stack, "stack_name")).push(text(stack, "id"))
    }

    /// None if Heat does not have it.
    pub async fn find(&self, route: Route) -> Result<Option<Value>> {
        match self.api.get(route).await {
            Err(error) if Refusal::is_own(&error, StatusCode::NOT_FOUND) => Ok(None),
            found => found.map(Some),
        }
    }

    async fn list(&self, route: Route, key: &str) -> Result<Vec<Value>> {
        let mut all: Vec<Value> = Vec::new();
        loop {
            let marker = all.last().map(|last| text(last, "id"));
            let page = route.clone().query("limit", PAGE).query_each("marker", marker);
            let page = self.api.get(page).await?;
            let page = page[key].as_array().with_context(|| format!("Heat lists no {key}"))?;
            all.extend_from_slice(page);
            if page.len() < PAGE {
                return Ok(all);
            }
        }
    }

    /// The projects that have a stack or a software config.
    pub async fn projects(&self) -> Result<BTreeSet<String>> {
        let mut all = self.list(self.route("stacks").query("show_hidden", true), "stacks").await?;
        all.extend(self.list(self.route("software_configs"), "software_configs").await?);
        let projects = BTreeSet::from_iter(all.iter().map(|it| text(it, "project").to_owned()));
        ensure!(!projects.contains(""), "Heat does not take these credentials for an admin's");
        Ok(projects)
    }

    /// A project's stacks, nested ones too.
    pub async fn stacks(&self, project: &str) -> Result<Vec<Value>> {
        let all = self.route("stacks").query("show_hidden", true).query("show_nested", true);
        self.list(all.query("tenant", project), "stacks").await
    }

    /// The root stacks among these, less those that Heat has let go of.
    pub async fn held(&self, stacks: &[Value]) -> Result<Vec<Value>> {
        let mut held = Vec::new();
        for stack in stacks.iter().filter(|stack| stack["parent"].is_null()) {
            if !self.is_husk(stack).await? {
                held.push(stack.clone());
            }
        }
        Ok(held)
    }

    /// Whether it is the empty record that stays when Heat cannot delete the project of its guests.
    pub async fn is_husk(&self, stack: &Value) -> Result<bool> {
        let has_ended = ["DELETE_FAILED", "DELETE_COMPLETE"].contains(&text(stack, "stack_status"));
        Ok(has_ended && self.resources(stack).await?.is_empty())
    }

    /// A stack's resources at every level.
    pub async fn resources(&self, stack: &Value) -> Result<Vec<Value>> {
        let route = self.route_of(stack).push("resources").query("nested_depth", ALL_LEVELS);
        Ok(items(&self.api.get(route).await?, "resources").to_vec())
    }

    pub async fn export(&self, stack: &Value) -> Result<Value> {
        let export = self.api.get(self.route_of(stack).push("export")).await;
        export.context("Heat does not export it (that takes enable_stack_abandon in heat.conf)")
    }

    /// A stack in full, unless it has been deleted.
    pub async fn show(&self, stack: &Value) -> Result<Option<Value>> {
        let shown = self.find(self.route_of(stack).query("resolve_outputs", false)).await?;
        Ok(shown.map(|mut it| it["stack"].take()).filter(|it| it["deletion_time"].is_null()))
    }

    /// The same, once no operation is under way on it.
    pub async fn at_rest(&self, stack: &Value) -> Result<Option<Value>> {
        let (began, mut completed) = (Instant::now(), None);
        loop {
            let Some(shown) = self.show(stack).await? else { return Ok(None) };
            let status = text(&shown, "stack_status");
            let is_tidying = status == "DELETE_COMPLETE"
                && completed.get_or_insert_with(Instant::now).elapsed() < TIDYING;
            if !status.ends_with("IN_PROGRESS") && !is_tidying {
                return Ok(Some(shown));
            }
            ensure!(began.elapsed() < PATIENCE, "it is still {status} in Heat");
            tokio::time::sleep(POLL).await;
        }
    }

    /// Has Heat let go of a stack and all below it, and gives the export of that moment.
    pub async fn abandon(&self, stack: &Value) -> Result<Value> {
        let export = self.abandon_alone(stack).await?;
        self.abandon_below(text(stack, "id")).await.map(|()| export)
    }

    /// Heat keeps the nested stacks of one that it abandons, and a delete of those would destroy
    /// their objects. The lowest go first, so that the others can still be found after a kill.
    pub async fn abandon_below(&self, id: &str) -> Result<()> {
        let all = self.route("stacks").query("show_hidden", true).query("show_nested", true);
        let children = self.list(all.query("owner_id", id), "stacks").await?;
        for child in children.iter().filter(|child| child["parent"] == id) {
            Box::pin(self.abandon_below(text(child, "id"))).await?;
            if self.at_rest(child).await?.is_some() {
                self.abandon_alone(child).await?;
            }
        }
        Ok(())
    }

    /// An abandon that meets an operation, even another abandon, can make Heat delete the objects.
    async fn abandon_alone(&self, stack: &Value) -> Result<Value> {
        let is_busy = |it: &Value| text(it, "resource_status").ends_with("IN_PROGRESS");
        ensure!(!self.resources(stack).await?.iter().any(is_busy), "Heat is at work on it");
        let export = self.api.delete(self.route_of(stack).push("abandon")).await?;
        match self.at_rest(stack).await? {
            Some(left) if !self.is_husk(&left).await? => {
                bail!("Heat has not let go of it: {}", text(&left, "stack_status_reason"))
            }
            _ => Ok(export),
        }
    }

    pub async fn software(&self, project: &str) -> Result<Software> {
        let mut deployments = self.api.get(self.route("software_deployments")).await?;
        let listed = self.list(self.route("software_configs"), "software_configs").await?;
        let own = listed.iter().filter(|config| config["project"] == project);
        let configs = BTreeSet::from_iter(own.map(|config| text(config, "id").to_owned()));
        let mut deployments: Vec<Value> =
            serde_json::from_value(deployments["software_deployments"].take())?;
        deployments.retain(|it| configs.contains(text(it, "config_id")));
        Ok(Software { configs, deployments })
    }

    /// The chosen configs and deployments in full, and the configs of those deployments.
    pub async fn bundle(
        &self,
        software: &Software,
        is_chosen: impl Fn(&str) -> bool,
    ) -> Result<Value> {
        let deployments = software.deployments.iter().filter(|it| is_chosen(text(it, "id")));
        let deployments = Vec::from_iter(deployments);
        let mut ids = BTreeSet::from_iter(deployments.iter().map(|it| text(it, "config_id")));
        ids.extend(software.configs.iter().map(String::as_str).filter(|id| is_chosen(id)));
        let mut configs = Vec::new();
        for id in ids {
            let mut config = self.api.get(self.route("software_configs").push(id)).await?;
            configs.push(config["software_config"].take());
        }
        Ok(json!({"configs": configs, "deployments": deployments}))
    }
}
