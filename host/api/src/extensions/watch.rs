//! Following an operation, and carrying on one that was interrupted.

use schemars::JsonSchema;
use serde::Serialize;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use cresset_engine::{Event, EventQuery, StackAction, StackRecord, Vigil};

use crate::app::App;
use crate::auth::Member;
use crate::error::{Answer, ApiError, Reply};
use crate::heat::{ReadStack, subject_of};
use crate::query::{self, Query};
use crate::wire::{Progress, Watch, WatchEvent};

/// Below the idle time-outs of common proxies.
const MAX_WAIT_SECONDS: usize = 50;

/// How long a long poll may wait.
pub(super) fn patience(query: &Query) -> Reply<Duration> {
    Ok(Duration::from_secs(query.count("wait")?.unwrap_or(0).min(MAX_WAIT_SECONDS) as u64))
}

pub(super) async fn watch(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
    query: Query,
) -> Answer<Watch> {
    let after = match query.get("after") {
        None => stack.first_event().saturating_sub(1),
        Some("end") => last_event(&app, &stack).await?,
        Some(cursor) => query::count("after", cursor)? as u64,
    };
    let vigil = Vigil { after, patience: patience(&query)?, lingers: query.is_set("linger")? };
    let pace = app.watches().pace(&stack.tenant.project_id);
    let news = app.engine().watch_paced(&stack.id, vigil, pace);
    let news = app.connections().closing().run_until_cancelled(news).await;
    let news = news.ok_or_else(ApiError::shutting_down)??;
    Ok(Json(Watch {
        stack_status: news.stack.status,
        finished: !(news.stack.status.is_in_progress() || news.busy || news.more),
        cancelled: news.stack.was_cancelled(),
        stack_status_reason: news.stack.reason,
        running: news.running_here,
        only_awaits_twins: news.only_awaits_twins,
        more: news.more,
        signalled: news.signalled,
        cursor: news.cursor,
        events: news.events.into_iter().map(event).collect(),
        progress: news
            .activity
            .into_iter()
            .map(|(path, message)| Progress { path, message })
            .collect(),
    }))
}

async fn last_event(app: &App, stack: &StackRecord) -> Reply<u64> {
    let nested_depth = app.config().engine.limits.max_nested_depth;
    let last = EventQuery { nested_depth, reverse: true, limit: Some(1), ..EventQuery::default() };
    Ok(app.engine().events(stack, &last, |_| true).await?.pop().map_or(0, |event| event.sequence))
}

fn event(event: Event) -> WatchEvent {
    let (name, type_name) = subject_of(&event);
    let mut path = event.path.clone();
    path.extend(event.resource.is_some().then(|| name.to_owned()));
    WatchEvent {
        id: event.id(),
        event_time: event.time.to_string(),
        path,
        is_stack: event.resource.is_none(),
        resource_name: name.to_owned(),
        resource_type: type_name.to_owned(),
        resource_status: event.status,
        resource_status_reason: event.reason,
        physical_resource_id: event.physical_id,
        user_id: event.author.map(|author| author.id),
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CarriedOn {
    /// Whether its work had been interrupted.
    carried_on: bool,
}

pub(super) async fn carry_on(
    State(app): State<App>,
    _: Member,
    ReadStack { caller, stack }: ReadStack,
) -> Answer<CarriedOn> {
    if stack.deleted_at.is_some() {
        return Ok(Json(CarriedOn { carried_on: false }));
    }
    let before = app.engine().watch(&stack.id, stack.first_event(), Duration::ZERO).await?;
    app.engine().act(&caller, &stack, StackAction::CarryOn).await?;
    Ok(Json(CarriedOn { carried_on: before.busy && !before.running_here }))
}
