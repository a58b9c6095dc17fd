//! The ways in for a guest. Every credential derives from one resource's key, so none is stored,
//! none needs Keystone, and each ends with its resource.

mod identity;
mod relay;

use axum::Router;
use axum::routing::{any, get, post};

use crate::app::App;

pub(crate) const RELAY_ROUTE: &str = "/messaging/v2/queues/{*path}";

/// The routes that check a guest's proof themselves.
pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/identity", get(identity::versions))
        .route("/identity/", get(identity::versions))
        .route("/identity/v3", get(identity::version))
        .route("/identity/v3/", get(identity::version))
        .route("/identity/v3/auth/tokens", post(identity::log_in).get(identity::validate))
        .route("/messaging", get(relay::versions))
        .route("/messaging/", get(relay::versions))
        .route(RELAY_ROUTE, any(relay::relay))
}
