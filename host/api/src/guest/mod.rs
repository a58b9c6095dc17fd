//! The ways in for a guest. Every credential derives from one resource's key, so none is stored,
//! none needs Keystone, and each ends with its resource.

mod cloudformation;
mod envelope;
mod identity;
mod relay;
mod signature;

use axum::Router;
use axum::routing::{any, get, post, put};

use crate::app::App;

pub(crate) const RELAY_ROUTE: &str = "/messaging/v2/queues/{*path}";

/// The routes that check a guest's proof themselves.
pub(crate) fn routes() -> Router<App> {
    let query = get(cloudformation::query).post(cloudformation::query);
    Router::new()
        .route("/v1", query.clone())
        .route("/v1/", query)
        .route("/v1/signal/{*arn}", post(cloudformation::signal))
        .route("/v1/waitcondition/{*arn}", put(cloudformation::wait_condition))
        .route("/identity", get(identity::versions))
        .route("/identity/", get(identity::versions))
        .route("/identity/v3", get(identity::version))
        .route("/identity/v3/", get(identity::version))
        .route("/identity/v3/auth/tokens", post(identity::log_in).get(identity::validate))
        .route("/messaging", get(relay::versions))
        .route("/messaging/", get(relay::versions))
        .route(RELAY_ROUTE, any(relay::relay))
}
