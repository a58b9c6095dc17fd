//! What operators watch: logs, metrics, health, and the list of hosts.

mod roster;
mod trace;

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use http::header;

use crate::app::App;
use crate::config::Network;
use crate::error::{ApiError, Reply};
use crate::metrics::Exposition;
use crate::origin::Origin;
pub(crate) use roster::{Presence, services};
pub(crate) use trace::trace;

/// A database that takes no writes is tried for much longer than anyone waits for an answer.
const READY_PATIENCE: Duration = Duration::from_secs(10);

/// The routes that need no token.
pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/healthz", get(async || "OK"))
        .route("/readyz", get(ready))
        // Where load balancers look for the health of OpenStack's services.
        .route("/healthcheck", get(ready))
        .route("/metrics", get(metrics))
}

/// Keystone is not asked: its outage would take every host out, and guests do not need it.
async fn ready(State(app): State<App>) -> Reply<&'static str> {
    match tokio::time::timeout(READY_PATIENCE, app.store().check_health()).await {
        Ok(Ok(())) => Ok("OK"),
        Ok(Err(error)) => {
            tracing::warn!(%error, "not ready");
            Err(ApiError::unavailable("The store cannot be read or written."))
        }
        Err(_) => Err(ApiError::unavailable("The store does not answer.")),
    }
}

async fn metrics(State(app): State<App>, origin: Origin) -> Reply<impl IntoResponse> {
    let allowed = &app.config().server.metrics_clients;
    if origin.client.is_some_and(|client| !Network::any(allowed, client)) {
        return Err(ApiError::forbidden("This address is not among server.metrics_clients."));
    }
    let (mut out, activity) = (Exposition::default(), app.engine().activity());
    app.requests().expose(&mut out);
    out.gauge("http_connections", "Open connections.", app.connections().count());
    out.gauge("active_stacks", "Root stacks that this host is working on.", activity.stacks);
    out.gauge("running_actions", "Plugin actions that are not waiting.", activity.running_actions);
    out.projects(&app.engine().loads());
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], out.0))
}
