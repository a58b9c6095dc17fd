//! Who is asking. [`authenticate`] stands before every route of a project, and each handler
//! names the role that it needs by its extractor.

mod access_rules;
mod guests;
mod roles;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use cresset_engine::{Caller, Guest};
use http::{HeaderMap, Method};
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;

use crate::accounts::{LocalCommand, Role};
use crate::app::App;
use crate::error::{ApiError, Reply};
use crate::guest_keys;
use crate::listen::holding;
use crate::origin::{self, LoggedAs, Origin};
use crate::segments::Segments;
pub(crate) use guests::{admit_guest, count_guest, guest_by_token};
pub(crate) use roles::{Actor, Admin, Member, Reader};

/// A client's own id for a request. Sent again, it does not begin a second operation.
pub const REQUEST_HEADER: &str = "x-cresset-request";

/// In a URL, it stands for the caller's own project.
pub(crate) const OWN_PROJECT: &str = "-";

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
    pub project: String,
}

/// Lets a request through if it proves an identity in the project that its URL names.
pub(crate) async fn authenticate(
    State(app): State<App>,
    Segments(InProject { project }): Segments<InProject>,
    origin: Origin,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    let mut principal = match request.extensions().get::<LocalCommand>() {
        Some(_) => Principal::User(local_user(&app, request.headers()).await?),
        None => {
            let target = (request.method(), request.uri().path());
            token_holder(&app, &origin, request.headers(), target, &project).await?
        }
    };
    if let (Principal::User(actor), Some(LoggedAs(id))) =
        (&mut principal, request.extensions().get())
    {
        actor.log_as(id);
    }
    let (own, user, anywhere) = match &principal {
        Principal::User(actor) => {
            let admin = actor.caller().is_ok_and(|caller| caller.admin);
            (actor.project_id(), actor.user_name(), admin)
        }
        Principal::Guest(guest) => {
            (Some(guest.tenant.project_id.as_str()), "guest", guests::logs_in_to(guest, &project))
        }
    };
    tracing::Span::current().record("project", own).record("user", user);
    if !(anywhere || project == OWN_PROJECT || own == Some(&project)) {
        let message = "The token is not for the project that the URL names.";
        return Err(ApiError::http(http::StatusCode::FORBIDDEN, message));
    }
    // A guest's signal or poll must not be refused for what its project's users do.
    let is_counted = matches!(principal, Principal::User(_)) && origin.seat.is_some();
    let open = own.filter(|_| is_counted).map(|own| open_request(&app, own)).transpose()?;
    request.extensions_mut().insert(principal);
    Ok(holding(next.run(request).await, open))
}

/// Counts a request that may be long in hand against its project, until the result is dropped.
pub(crate) fn open_request(app: &App, project: &str) -> Reply<OwnedSemaphorePermit> {
    app.open_requests().enter(project).ok_or_else(|| {
        let message = "The project has as many requests open as server.max_open_requests allows.";
        ApiError::http(http::StatusCode::TOO_MANY_REQUESTS, message)
            .with_header(http::header::RETRY_AFTER, "1".to_owned())
    })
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
async fn local_user(app: &App, headers: &HeaderMap) -> Reply<Actor> {
    let request = request_id(headers)?;
    let session = app.local_sessions().session(headers).await?;
    let caller = session.map(|session| {
        let reader = Role::only_reads(session.identity(), &app.config().identity);
        Caller { session, admin: false, reader, local: true, request, logged_as: None }
    });
    Ok(Actor::new(caller, Some(Role::Admin)))
}

async fn token_holder(
    app: &App,
    origin: &Origin,
    headers: &HeaderMap,
    (method, path): (&Method, &str),
    claim: &str,
) -> Reply<Principal> {
    let token = origin::text(headers, "x-auth-token").unwrap_or_default();
    if guest_keys::is_token(token) {
        return Ok(Principal::Guest(Box::new(guest_by_token(app, origin, token).await?)));
    }
    let service = app.service_account().ok_or_else(ApiError::unauthorized)?;
    let session = service.session_for(token, origin.client, claim).await?;
    if let Some(guest) = guests::guest_of_heat(app, origin, session.identity()).await? {
        return Ok(Principal::Guest(Box::new(guest)));
    }
    origin.charge_to(&session.identity().project_id);
    app.project_rate().take(&session.identity().project_id)?;
    if let Some(rules) = &session.identity().access_rules {
        access_rules::check(rules, method, &origin.base, path)?;
    }

    let role = Role::of(session.identity(), &app.config().identity);
    let (admin, reader) = (role == Some(Role::Admin), role < Some(Role::Member));
    let request = request_id(headers)?;
    let caller = Caller { session, admin, reader, local: false, request, logged_as: None };
    Ok(Principal::User(Actor::new(Some(caller), role)))
}
