//! A project's root stacks at a glance, as a long poll.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use cresset_engine::{Caller, Listing, StackPage, StackRecord};
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest as _, Sha256};
use tokio::time::Instant;

use super::watch::patience;
use crate::accounts::Role;
use crate::app::App;
use crate::auth::Reader;
use crate::described::Parameter::{self, Count, Flag, Text};
use crate::error::{Answer, ApiError, Reply};
use crate::query::Query;
use crate::wire::time;

pub(super) const QUERY: &[Parameter] = &[
    Text("search"),
    Text("state"),
    Flag("all_projects"),
    Count("offset"),
    Count("limit"),
    Text("after"),
    Count("wait"),
];

/// How many records are read from the store at a time, and the most that an answer has.
const PAGE: usize = 256;

/// How long changes gather before the next look. It is also at least so many times what a look took.
const PAUSE: (Duration, u32) = (Duration::from_millis(200), 4);

const DESCRIPTION_CHARACTERS: usize = 200;

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Overview {
    /// One page of those that the search and the state admit, newest first.
    stacks: Vec<StackGlance>,
    /// How many there are on all pages.
    total: usize,
    /// How many the search admits in each state.
    counts: Counts,
    /// Pass it as `after` to wait for another answer than this.
    version: String,
}

#[derive(Default, Serialize, JsonSchema)]
struct Counts {
    in_progress: usize,
    failed: usize,
    complete: usize,
}

#[derive(Serialize, JsonSchema)]
struct StackGlance {
    id: String,
    name: String,
    project_id: String,
    /// The start of it.
    description: String,
    status: String,
    status_reason: String,
    /// When its latest operation began.
    changed_at: String,
    tags: Vec<String>,
}

pub(super) async fn overview(
    State(app): State<App>,
    user: Reader,
    query: Query,
) -> Answer<Overview> {
    let (caller, give_up) = (user.caller()?, Instant::now() + patience(&query)?);
    let project = (!query.is_set("all_projects")?).then(|| caller.tenant().project_id);
    user.require(if project.is_some() { Role::Reader } else { Role::Admin })?;
    let pace = app.watches().pace(user.project_id().unwrap_or_default());
    loop {
        let (hints, began) = (app.engine().hints_of_stacks(project.as_deref()), Instant::now());
        let listing = if project.is_some() { Listing::Roots } else { Listing::Everyone };
        let now = look(&app, caller, listing, &query).await?;
        if query.get("after") != Some(&now.version) {
            return Ok(Json(now));
        }
        let pause = PAUSE.0.max(began.elapsed() * PAUSE.1);
        let news = async {
            hints.next(give_up).await;
            tokio::time::sleep_until(give_up.min(Instant::now() + pause + pace())).await;
        };
        app.connections()
            .closing()
            .run_until_cancelled(news)
            .await
            .ok_or_else(ApiError::shutting_down)?;
        if Instant::now() >= give_up {
            return Ok(Json(now));
        }
    }
}

async fn look(app: &App, caller: &Caller, listing: Listing, query: &Query) -> Reply<Overview> {
    let (search, state) =
        (query.get("search").unwrap_or_default().to_lowercase(), query.get("state"));
    let (offset, limit) =
        (query.count("offset")?.unwrap_or(0), query.count("limit")?.unwrap_or(PAGE));
    let hidden_tags = &app.config().stacks.hidden_tags;
    let is_listed = |stack: &&StackRecord| {
        let texts = [&stack.name, &stack.description].into_iter().chain(&stack.settings.tags);
        let mut texts = texts.map(String::as_str).chain([&*stack.id]);
        stack.parent().is_none()
            && stack.deleted_at.is_none()
            && !stack.settings.tags.iter().any(|tag| hidden_tags.contains(tag))
            && texts.any(|text| text.to_lowercase().contains(&search))
    };
    let mut page = StackPage { listing, newest_first: true, marker: None, limit: PAGE };
    let mut overview = Overview::default();
    loop {
        let batch = app.engine().stacks(caller, &page).await?;
        for stack in batch.iter().filter(is_listed) {
            *overview.counts.of(stack) += 1;
            if state.is_none_or(|state| state.eq_ignore_ascii_case(stack.status.state.as_str())) {
                let has_room = overview.total >= offset && overview.stacks.len() < limit.min(PAGE);
                overview.stacks.extend(has_room.then(|| glance(stack)));
                overview.total += 1;
            }
        }
        let Some(last) = batch.get(PAGE - 1) else { break };
        page.marker = Some(last.id.to_string());
    }
    let text = serde_json::to_vec(&overview).map_err(ApiError::internal)?;
    Ok(Overview { version: hex::encode(Sha256::digest(text)), ..overview })
}

impl Counts {
    fn of(&mut self, stack: &StackRecord) -> &mut usize {
        match stack.status.state {
            cresset_engine::State::InProgress => &mut self.in_progress,
            cresset_engine::State::Failed => &mut self.failed,
            cresset_engine::State::Complete => &mut self.complete,
        }
    }
}

fn glance(stack: &StackRecord) -> StackGlance {
    StackGlance {
        id: stack.id.to_string(),
        name: stack.name.clone(),
        project_id: stack.tenant.project_id.clone(),
        description: stack.description.chars().take(DESCRIPTION_CHARACTERS).collect(),
        status: stack.status.to_string(),
        status_reason: stack.reason.clone(),
        changed_at: time(stack.updated_at.unwrap_or(stack.created_at)),
        tags: stack.settings.tags.clone(),
    }
}
