//! A span, an id, a log line and a metric for each request.

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};
use futures::FutureExt as _;
use tracing::Instrument as _;
use tracing::field::{Empty, display};
use uuid::Uuid;

use crate::app::App;
use crate::error::ApiError;
use crate::guest::RELAY_ROUTE;
use crate::origin::{self, LoggedAs, Origin};

/// In a request it holds the caller's id for the work; in an answer, ours.
const REQUEST_ID: &str = "x-openstack-request-id";

pub(crate) async fn trace(
    State(app): State<App>,
    origin: Origin,
    mut request: Request,
    next: Next,
) -> Response {
    let id = format!("req-{}", Uuid::new_v4());
    let caller_id = origin::text(request.headers(), REQUEST_ID).filter(|id| is_request_id(id));
    let span = tracing::info_span!("request", id, caller_id, project = Empty, user = Empty);
    let route = request.extensions().get::<MatchedPath>().cloned();
    // The query is left out, because a signed URL's is a credential. So is the name of a guest's
    // queue, which a template can make from a hidden value.
    let relayed = route.as_ref().map(MatchedPath::as_str).filter(|route| *route == RELAY_ROUTE);
    let method = request.method().clone();
    let path = relayed.unwrap_or(request.uri().path()).to_owned();

    request.extensions_mut().insert(LoggedAs(id.clone()));

    let began = Instant::now();
    let answer = AssertUnwindSafe(next.run(request)).catch_unwind().instrument(span.clone());
    let mut response = answer.await.unwrap_or_else(|_| {
        span.in_scope(|| ApiError::internal("the handler panicked").into_response())
    });
    let (status, took) = (response.status().as_u16(), began.elapsed());

    app.requests().record(
        &method,
        route.as_ref().map_or("none", MatchedPath::as_str),
        status,
        took,
    );
    let (client, micros) = (origin.client.map(display), took.as_micros());
    span.in_scope(|| tracing::info!(target: "access", client, %method, path, status, micros));
    if let Ok(id) = id.parse() {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response
}

fn is_request_id(text: &str) -> bool {
    text.strip_prefix("req-").is_some_and(|id| Uuid::try_parse(id).is_ok())
}
