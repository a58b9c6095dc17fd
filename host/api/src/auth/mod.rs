//! Who is asking. [`authenticate`] stands before every route of a project, and each handler
//! names the role that it needs by its extractor.

mod local;
mod memo;
mod roles;
mod service;
mod trusts;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use cresset_engine::{Caller, Guest};
use http::HeaderMap;
use serde::Deserialize;

use crate::body::Segments;
use crate::error::{ApiError, Reply};
use crate::origin::{self, Origin};
use crate::{Host, guest};
pub use local::{CLOUD_HEADER, cloud_header};
pub(crate) use local::{LocalCommand, LocalSessions};
pub(crate) use roles::{Actor, Admin, Member, Reader, Role};
pub(crate) use service::ServiceAccount;
pub(crate) use trusts::Trusts;

/// A client's own id for a request. Sent again, it does not begin a second operation.
pub const REQUEST_HEADER: &str = "x-cresset-request";

/// In a URL, it stands for the caller's own project.
const OWN_PROJECT: &str = "-";

/// The longest id that [`REQUEST_HEADER`] may hold.
const MAX_REQUEST_ID: usize = 128;

/// Whoever has proved who they are.
#[derive(Clone)]
pub(crate) enum Principal {
    User(Actor),
    Guest(Box<Guest>),
}

#[derive(Deserialize)]
pub(crate) struct InProject {
    project: String,
}

/// Lets a request through if it proves an identity in the project that its URL names.
pub(crate) async fn authenticate(
    State(host): State<Host>,
    Segments(InProject { project }): Segments<InProject>,
    origin: Origin,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    let principal = match request.extensions().get::<LocalCommand>() {
        Some(_) => Principal::User(local_user(&host, request.headers()).await?),
        None => token_holder(&host, &origin, request.headers()).await?,
    };
    let (own, user, anywhere) = match &principal {
        Principal::User(actor) => {
            let admin = actor.caller().is_ok_and(|caller| caller.admin);
            (actor.project_id(), actor.user_name(), admin)
        }
        Principal::Guest(guest) => (Some(guest.tenant.project_id.as_str()), "guest", false),
    };
    tracing::Span::current().record("project", own).record("user", user);
    if !(anywhere || project == OWN_PROJECT || own == Some(&project)) {
        let message = "The token is not for the project that the URL names.";
        return Err(ApiError::http(http::StatusCode::FORBIDDEN, message));
    }
    request.extensions_mut().insert(principal);
    Ok(next.run(request).await)
}

fn request_id(headers: &HeaderMap) -> Reply<Option<String>> {
    match origin::text(headers, REQUEST_HEADER) {
        Some(id) if id.len() > MAX_REQUEST_ID => {
            Err(ApiError::bad_request(format!("{REQUEST_HEADER} is over {MAX_REQUEST_ID} bytes.")))
        }
        id => Ok(id.filter(|id| !id.is_empty()).map(str::to_owned)),
    }
}

/// Whoever can reach the local router owns the state, so the cloud alone bounds what they do.
async fn local_user(host: &Host, headers: &HeaderMap) -> Reply<Actor> {
    let request = request_id(headers)?;
    let session = host.local_sessions().session(headers).await?;
    let caller = session.map(|session| Caller { session, admin: false, local: true, request });
    Ok(Actor::new(caller, Some(Role::Admin)))
}

async fn token_holder(host: &Host, origin: &Origin, headers: &HeaderMap) -> Reply<Principal> {
    let token = origin::text(headers, "x-auth-token").unwrap_or_default();
    if guest::is_token(token) {
        return Ok(Principal::Guest(Box::new(guest::by_token(host, token).await?)));
    }
    let service = host.service_account().ok_or_else(ApiError::unauthorized)?;
    let session = service.session_for(token, origin.client).await?;
    host.project_rate().take(&session.identity().project_id)?;

    let role = Role::of(session.identity(), &host.config().identity);
    let admin = role == Some(Role::Admin);
    let caller = Caller { session, admin, local: false, request: request_id(headers)? };
    Ok(Principal::User(Actor::new(Some(caller), role)))
}
