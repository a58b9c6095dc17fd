//! What operators watch: logs, metrics, health, and the list of hosts.

mod roster;
mod trace;

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use http::header;
use jiff::Timestamp;
use prometheus_client::encoding::text::encode;

use crate::app::App;
use crate::config::Network;
use crate::error::{ApiError, Reply};
use crate::metrics::Scrape;
use crate::origin::Origin;
pub(crate) use roster::{Presence, host_name, services};
pub(crate) use trace::trace;

/// A database that takes no writes is tried for much longer than anyone waits for an answer.
const READY_PATIENCE: Duration = Duration::from_secs(10);

/// A store that does not answer must not cost the operator the other metrics.
const SCRAPE_PATIENCE: Duration = Duration::from_secs(3);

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
    let (mut scrape, activity) = (Scrape::new(), app.engine().activity());
    app.requests().register(&mut scrape.0);
    app.engine().register_metrics(&mut scrape.0);
    app.cloud().register_metrics(&mut scrape.0);
    scrape.gauge("http_connections", "Open connections", app.connections().count());
    scrape.gauge("active_stacks", "Root stacks that this host is working on", activity.stacks);
    scrape.gauge(
        "running_actions",
        "Plugin actions that are not waiting",
        activity.running_actions,
    );
    scrape.projects(&app.engine().loads());
    let is_up = tokio::time::timeout(SCRAPE_PATIENCE, read_store(&app, &mut scrape)).await;
    scrape.gauge("store_up", "Whether the store answers", matches!(is_up, Ok(Ok(()))));
    let mut text = String::new();
    encode(&mut text, &scrape.0).map_err(ApiError::internal)?;
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        text,
    ))
}

async fn read_store(app: &App, scrape: &mut Scrape) -> cresset_engine::Result<()> {
    scrape.gauge("store_bytes", "The space that the store takes", app.store().disk_bytes().await?);
    let mut delays = Vec::new();
    for outbox in app.config().notifications.outboxes() {
        let oldest = app.engine().oldest_notice(outbox).await?;
        let seconds = oldest.map_or(0, |time| Timestamp::now().duration_since(time).as_secs());
        delays.push((outbox, seconds.max(0).unsigned_abs()));
    }
    let help = "The age of the oldest notification that has yet to be delivered";
    scrape.gauges(("notification_delay_seconds", "receiver"), help, delays);
    Ok(())
}
