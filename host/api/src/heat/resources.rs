//! A stack's resources: reading them, signalling them, and marking them unhealthy.

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use cresset_contract::Object;
use cresset_engine::{Caller, Guest, ResourceAction, ResourceView, StackRecord};
use http::request::Parts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lookup::{InStack, alive};
use super::request::{Flag, text_of};
use super::{InResource, ReadStack, WriteStack, status};
use crate::accounts::Role;
use crate::app::App;
use crate::auth::Principal;
use crate::body::{self, JsonBody};
use crate::described::{Parameter, needs_role};
use crate::error::{Answer, ApiError, Reply};
use crate::links::{Address, Link};
use crate::origin::Origin;
use crate::query::Query;
use crate::segments::Segments;
use crate::wire::time;

pub(super) const QUERY: &[Parameter] = &[
    Parameter::Texts("type"),
    Parameter::Texts("status"),
    Parameter::Texts("name"),
    Parameter::Texts("action"),
    Parameter::Texts("id"),
    Parameter::Texts("physical_resource_id"),
    Parameter::Count("nested_depth"),
    Parameter::Flag("with_detail"),
];

/// What a resource shows both in a list and in a preview.
#[derive(Serialize, JsonSchema)]
pub(super) struct CommonFields {
    pub resource_name: String,
    pub resource_type: String,
    pub resource_status_reason: String,
    pub physical_resource_id: String,
    pub creation_time: Option<String>,
    pub updated_time: Option<String>,
    pub required_by: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_resource: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Resource {
    #[serde(flatten)]
    common: CommonFields,
    links: Vec<Link>,
    logical_resource_id: String,
    resource_status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes: Option<Object>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ResourceList {
    resources: Vec<Resource>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OneResource {
    resource: Option<Resource>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Metadata {
    metadata: Object,
}

pub(super) async fn list(
    State(app): State<App>,
    ReadStack { caller, stack }: ReadStack,
    origin: Origin,
    query: Query,
) -> Answer<ResourceList> {
    if let Some((name, _)) =
        query.pairs().find(|(name, _)| !QUERY.iter().any(|it| it.name() == *name))
    {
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
    Ok(Json(ResourceList { resources: views }))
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
) -> Answer<OneResource> {
    alive(&stack)?;
    let resource = [app.engine().resource(&stack, &resource).await?];
    let view = details(&app, &caller, &stack, &resource, &query.all("with_attr"), &origin).await?;
    Ok(Json(OneResource { resource: view.into_iter().next() }))
}

fn summary(resource: &ResourceView, asked: &StackRecord, base: &str) -> Resource {
    let stack = Address { name: &resource.stack_name, id: &resource.stack_id, ..asked.into() };
    let mut links = vec![
        Link::new("self", stack.resource_url(base, &resource.name)),
        Link::new("stack", stack.url(base)),
    ];
    if let Some((id, name)) = &resource.child {
        links.push(Link::new("nested", Address { name, id, ..stack }.url(base)));
    }
    Resource {
        common: common_fields(resource),
        links,
        logical_resource_id: resource.name.clone(),
        resource_status: resource.status.to_string(),
        description: None,
        attributes: None,
    }
}

pub(super) fn common_fields(resource: &ResourceView) -> CommonFields {
    CommonFields {
        resource_name: resource.name.clone(),
        resource_type: resource.type_name.clone(),
        resource_status_reason: resource.reason.clone(),
        physical_resource_id: resource.physical_id.clone().unwrap_or_default(),
        creation_time: Some(time(resource.created_at)),
        updated_time: Some(time(resource.updated_at.unwrap_or(resource.created_at))),
        required_by: resource.required_by.clone(),
        parent_resource: resource.path.last().cloned(),
    }
}

async fn details(
    app: &App,
    caller: &Caller,
    stack: &StackRecord,
    resources: &[ResourceView],
    asked: &[&str],
    origin: &Origin,
) -> Reply<Vec<Resource>> {
    let attributes = app.engine().attributes(caller, stack, resources, asked).await?;
    let detail = |(resource, attributes): (&ResourceView, Object)| Resource {
        description: Some(resource.description.clone().unwrap_or_default()),
        attributes: Some(attributes),
        ..summary(resource, stack, &origin.base)
    };
    Ok(resources.iter().zip(attributes).map(detail).collect())
}

/// The URL's resource, for a reader or for that resource's own guest.
pub(super) enum Opened {
    User { caller: Caller, stack: Box<StackRecord>, resource: String },
    Guest(Box<Guest>),
}

needs_role!(Opened: Reader);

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

pub(super) async fn metadata(State(app): State<App>, opened: Opened) -> Answer<Metadata> {
    let metadata: Object = match opened {
        Opened::User { stack, resource, .. } => app.engine().metadata(&stack, &resource).await?,
        Opened::Guest(guest) => app.engine().guest_view(&guest).await?.metadata,
    };
    Ok(Json(Metadata { metadata }))
}

/// A user's `unset_hook` clears a hook. A guest's is a message like any other.
pub(super) async fn signal(State(app): State<App>, opened: Opened, body: Body) -> Answer<()> {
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
    Ok(Json(()))
}

#[derive(Deserialize, JsonSchema)]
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
) -> Answer<()> {
    let action = ResourceAction::MarkUnhealthy {
        unhealthy: mark.mark_unhealthy.read("mark_unhealthy")?,
        reason: mark.resource_status_reason.filter(|reason| !reason.is_empty()),
    };
    app.engine().act_on_resource(&caller, &stack, &resource, action).await?;
    Ok(Json(()))
}
