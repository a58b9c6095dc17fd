//! The events of a stack or of one resource.

use axum::Json;
use axum::extract::State;
use cresset_contract::Object;
use cresset_engine::{Event, EventQuery, StackRecord};
use http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

use super::lookup::Named;
use super::{InResource, ReadStack, status};
use crate::app::App;
use crate::described::Parameter::{self, Count, Flag, Text, Texts};
use crate::error::{Answer, ApiError, Reply};
use crate::links::{Address, Link};
use crate::origin::Origin;
use crate::query::Query;
use crate::segments::Segments;
use crate::wire::time;

/// What clients expect as the type in a stack's own events. No plugin stands behind it.
const STACK_ITSELF: &str = "OS::Heat::Stack";

pub(super) const QUERY: &[Parameter] = &[
    Texts("resource_name"),
    Texts("resource_type"),
    Texts("resource_action"),
    Texts("resource_status"),
    Count("nested_depth"),
    Texts("sort_keys"),
    Text("sort_dir"),
    Count("limit"),
    Text("marker"),
    Flag("with_type"),
];

#[derive(Serialize, JsonSchema)]
struct HeatEvent {
    id: String,
    links: Vec<Link>,
    event_time: String,
    resource_name: String,
    logical_resource_id: String,
    physical_resource_id: String,
    resource_status: String,
    resource_status_reason: String,
    user_id: Option<String>,
    user_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_properties: Option<Object>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct EventList {
    events: Vec<HeatEvent>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OneEvent {
    event: HeatEvent,
}

/// The name and type of what an event is about.
pub(crate) fn subject_of(event: &Event) -> (&str, &str) {
    match &event.resource {
        Some((name, type_name)) => (name, type_name),
        None => (&event.stack_name, STACK_ITSELF),
    }
}

pub(super) async fn of_stack(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
    origin: Origin,
    query: Query,
) -> Answer<EventList> {
    Ok(Json(EventList { events: list(&app, &stack, None, &query, &origin).await? }))
}

pub(super) async fn of_resource(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
    Segments(InResource { resource }): Segments<InResource>,
    origin: Origin,
    query: Query,
) -> Answer<EventList> {
    let events = list(&app, &stack, Some(&resource), &query, &origin).await?;
    if events.is_empty() {
        let message = format!("No events found for resource {resource}");
        return Err(ApiError::http(StatusCode::NOT_FOUND, message));
    }
    Ok(Json(EventList { events }))
}

pub(super) async fn show(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
    Segments(InResource { resource }): Segments<InResource>,
    Segments(Named { name: id }): Segments<Named>,
    origin: Origin,
) -> Answer<OneEvent> {
    let event = app.engine().event(&stack, &id).await?;
    let event = event.filter(|event| event.stack_id == stack.id && subject_of(event).0 == resource);
    let event = event
        .ok_or_else(|| ApiError::http(StatusCode::NOT_FOUND, format!("No event {id} found")))?;

    let mut view = view(&event, &stack, false, &origin.base);
    view.resource_type = Some(subject_of(&event).1.to_owned());
    // An event keeps no copy of the properties, so these are the resource's present ones.
    let present =
        app.engine().resource(&stack, &resource).await.ok().filter(|_| event.resource.is_some());
    view.resource_properties =
        Some(present.map(|resource| resource.properties).unwrap_or_default());
    Ok(Json(OneEvent { event: view }))
}

async fn list(
    app: &App,
    stack: &StackRecord,
    resource: Option<&str>,
    query: &Query,
    origin: &Origin,
) -> Reply<Vec<HeatEvent>> {
    let (keys, reverse) = query.order(&["event_time", "resource_type"])?;
    let nested_depth = query.count("nested_depth")?.unwrap_or(0);
    let limit = query.count("limit")?;
    // As in Heat, a marker that is no event's is passed over.
    let marker = app.engine().event(stack, query.get("marker").unwrap_or_default()).await?;
    let marker = marker.map(|event| event.sequence);
    let admits = |event: &Event| {
        let (name, type_name) = subject_of(event);
        resource.map_or_else(|| query.admits("resource_name", name), |wanted| wanted == name)
            && query.admits("resource_type", type_name)
            && status::admits(
                query,
                &["resource_action"],
                &["resource_status"],
                &event.status.to_string(),
            )
    };

    let range = EventQuery { nested_depth, reverse, ..EventQuery::default() };
    let events = if keys.first() == Some(&"resource_type") {
        let all = app.engine().events(stack, &range, admits).await?;
        by_type(all, reverse, marker, limit.unwrap_or(usize::MAX))
    } else {
        app.engine().events(stack, &EventQuery { marker, limit, ..range }, admits).await?
    };
    let with_type = query.is_set("with_type")?;
    let show = |event| HeatEvent {
        resource_type: with_type.then(|| subject_of(event).1.to_owned()),
        ..view(event, stack, nested_depth > 0, &origin.base)
    };
    Ok(events.iter().map(show).collect())
}

/// One page of events in the order of their types. Those of one type stay in their order.
fn by_type(mut events: Vec<Event>, reverse: bool, marker: Option<u64>, limit: usize) -> Vec<Event> {
    events.sort_by(|left, right| {
        let order = subject_of(left).1.cmp(subject_of(right).1);
        if reverse { order.reverse() } else { order }
    });
    let start =
        events.iter().position(|event| Some(event.sequence) == marker).map_or(0, |at| at + 1);
    events.into_iter().skip(start).take(limit).collect()
}

/// Clients tell by the `root_stack` link that the server has followed `nested_depth` itself.
fn view(event: &Event, asked: &StackRecord, nested: bool, base: &str) -> HeatEvent {
    let (id, (name, _)) = (event.id(), subject_of(event));
    let stack = Address { name: &event.stack_name, id: &event.stack_id, ..asked.into() };
    let resource = stack.resource_url(base, name);
    let mut links = vec![
        Link::new("self", format!("{resource}/events/{id}")),
        Link::new("resource", resource),
        Link::new("stack", stack.url(base)),
    ];
    links.extend(nested.then(|| Link::new("root_stack", Address::from(asked).url(base))));
    HeatEvent {
        id,
        links,
        event_time: time(event.time),
        resource_name: name.to_owned(),
        logical_resource_id: name.to_owned(),
        physical_resource_id: event.physical_id.clone().unwrap_or_default(),
        resource_status: event.status.to_string(),
        resource_status_reason: event.reason.clone(),
        user_id: event.author.as_ref().map(|author| author.id.clone()),
        user_name: event.author.as_ref().map(|author| author.name.clone()),
        resource_type: None,
        resource_properties: None,
    }
}
