//! A stack's resources: reading them, signalling them, and marking them unhealthy.

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use cresset_contract::Object;
use cresset_engine::{Caller, Guest, ResourceAction, ResourceView, StackRecord};
use http::request::Parts;
use serde::Deserialize;
use serde_json::{Value, json};

use super::lookup::{InStack, alive};
use super::request::{Flag, text_of};
use super::{InResource, ReadStack, WriteStack, status};
use crate::accounts::Role;
use crate::app::App;
use crate::auth::Principal;
use crate::body::{self, JsonBody};
use crate::error::{ApiError, Reply};
use crate::links::{Address, Link};
use crate::origin::Origin;
use crate::query::Query;
use crate::segments::Segments;
use crate::wire::time;

const LIST_PARAMETERS: [&str; 8] = [
    "type",
    "status",
    "name",
    "action",
    "id",
    "physical_resource_id",
    "nested_depth",
    "with_detail",
];

pub(super) async fn list(
    State(app): State<App>,
    ReadStack { caller, stack }: ReadStack,
    origin: Origin,
    query: Query,
) -> Reply {
    if let Some((name, _)) = query.pairs().find(|(name, _)| !LIST_PARAMETERS.contains(name)) {
        return Err(ApiError::bad_request(format!("Invalid filter parameters ['{name}']")));
    }
    let depth =
        query.count("nested_depth")?.unwrap_or(0).min(app.config().engine.limits.max_nested_depth);
    let with_detail = query.is_set("with_detail")?;
    let mut resources = app.engine().resources(&stack, depth).await?;
    resources.retain(|resource| admits(&query, resource));
    let views = match with_detail {
        true => details(&app, &caller, &stack, &resources, &[], &origin).await?,
        false => resources.iter().map(|resource| summary(resource, &stack, &origin.base)).collect(),
    };
    Ok(Json(json!({"resources": views})))
}

fn admits(query: &Query, resource: &ResourceView) -> bool {
    let (types, id) = (query.all("type"), resource.physical_id.as_deref().unwrap_or_default());
    (types.is_empty() || types.iter().any(|part| resource.type_name.contains(part)))
        && query.admits("name", &resource.name)
        && query.admits("physical_resource_id", id)
        && query.admits("id", id)
        && status::admits(query, &["action"], &["status"], &resource.status.to_string())
}

pub(super) async fn show(
    State(app): State<App>,
    ReadStack { caller, stack }: ReadStack,
    Segments(InResource { resource }): Segments<InResource>,
    origin: Origin,
    query: Query,
) -> Reply {
    alive(&stack)?;
    let resource = [app.engine().resource(&stack, &resource).await?];
    let view = details(&app, &caller, &stack, &resource, &query.all("with_attr"), &origin).await?;
    Ok(Json(json!({"resource": view.first()})))
}

fn summary(resource: &ResourceView, asked: &StackRecord, base: &str) -> Value {
    let stack = Address { name: &resource.stack_name, id: &resource.stack_id, ..asked.into() };
    let mut links = vec![
        Link::new("self", stack.resource_url(base, &resource.name)),
        Link::new("stack", stack.url(base)),
    ];
    if let Some((id, name)) = &resource.child {
        links.push(Link::new("nested", Address { name, id, ..stack }.url(base)));
    }
    let mut view = common_fields(resource);
    view["links"] = json!(links);
    view["logical_resource_id"] = json!(resource.name);
    view["resource_status"] = resource.status.to_string().into();
    view
}

/// What a resource shows both in a list and in a preview.
pub(super) fn common_fields(resource: &ResourceView) -> Value {
    let mut view = json!({
        "resource_name": resource.name,
        "resource_type": resource.type_name,
        "resource_status_reason": resource.reason,
        "physical_resource_id": resource.physical_id.as_deref().unwrap_or_default(),
        "creation_time": time(resource.created_at),
        "updated_time": time(resource.updated_at.unwrap_or(resource.created_at)),
        "required_by": resource.required_by,
    });
    if let Some(parent) = resource.path.last() {
        view["parent_resource"] = json!(parent);
    }
    view
}

async fn details(
    app: &App,
    caller: &Caller,
    stack: &StackRecord,
    resources: &[ResourceView],
    asked: &[&str],
    origin: &Origin,
) -> Reply<Vec<Value>> {
    let attributes = app.engine().attributes(caller, stack, resources, asked).await?;
    let detail = |(resource, attributes): (&ResourceView, Object)| {
        let mut view = summary(resource, stack, &origin.base);
        view["description"] = resource.description.as_deref().unwrap_or_default().into();
        view["attributes"] = attributes.into();
        view
    };
    Ok(resources.iter().zip(attributes).map(detail).collect())
}

/// The URL's resource, for a reader or for that resource's own guest.
pub(super) enum Opened {
    User { caller: Caller, stack: Box<StackRecord>, resource: String },
    Guest(Box<Guest>),
}

impl FromRequestParts<App> for Opened {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let Segments::<InStack>(path) = Segments::from_request_parts(parts, app).await?;
        let Segments(InResource { resource }) = Segments::from_request_parts(parts, app).await?;
        match Principal::from_request_parts(parts, app).await? {
            Principal::Guest(guest) if path.holds(&guest) && resource == guest.resource_name => {
                Ok(Self::Guest(guest))
            }
            Principal::Guest(_) => Err(ApiError::out_of_bounds()),
            user => {
                let caller = user.with_role(Role::Reader)?.caller()?.clone();
                let stack = Box::new(path.find(app, &caller).await?);
                alive(&stack).map(|()| Self::User { caller, stack, resource })
            }
        }
    }
}

pub(super) async fn metadata(State(app): State<App>, opened: Opened) -> Reply {
    let metadata: Object = match opened {
        Opened::User { stack, resource, .. } => app.engine().metadata(&stack, &resource).await?,
        Opened::Guest(guest) => app.engine().guest_view(&guest).await?.metadata,
    };
    Ok(Json(json!({"metadata": metadata})))
}

/// A user's `unset_hook` clears a hook. A guest's is a message like any other.
pub(super) async fn signal(State(app): State<App>, opened: Opened, body: Body) -> Reply {
    let message = body::signal(&app, body).await?;
    match opened {
        Opened::Guest(guest) => app.engine().guest_signal(&guest, message).await?,
        Opened::User { caller, stack, resource } => {
            let (action, from, to) = match message.get("unset_hook") {
                Some(hook) => {
                    (ResourceAction::ClearHook(text_of(hook)), "Invalid", "InvalidBreakPointHook")
                }
                None => {
                    (ResourceAction::Signal(message), "NotSupported", "ResourceActionNotSupported")
                }
            };
            let done = app.engine().act_on_resource(&caller, &stack, &resource, action).await;
            done.map_err(|error| ApiError::from(error).retyped(from, to))?;
        }
    }
    Ok(Json(Value::Null))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Mark {
    mark_unhealthy: Flag,
    resource_status_reason: Option<String>,
}

pub(super) async fn mark_unhealthy(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    Segments(InResource { resource }): Segments<InResource>,
    JsonBody(mark): JsonBody<Mark>,
) -> Reply {
    let action = ResourceAction::MarkUnhealthy {
        unhealthy: mark.mark_unhealthy.read("mark_unhealthy")?,
        reason: mark.resource_status_reason.filter(|reason| !reason.is_empty()),
    };
    app.engine().act_on_resource(&caller, &stack, &resource, action).await?;
    Ok(Json(Value::Null))
}
