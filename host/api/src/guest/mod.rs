//! The ways in for a guest. Every credential derives from one resource's key, so none is stored,
//! none needs Keystone, and each ends with its resource.

mod cloudformation;
mod credentials;
mod envelope;
mod identity;
mod relay;
mod signature;

use axum::Router;
use axum::routing::{any, get, post, put};
use cresset_engine::Guest;

use crate::Host;
use crate::error::{ApiError, Reply};
pub(crate) use credentials::{Issuer, is_token};

/// The routes that check a guest's proof themselves.
pub(crate) fn routes() -> Router<Host> {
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
        .route("/messaging/v2/queues/{*path}", any(relay::relay))
}

/// The refusal of anything but a guest's own resource.
pub(crate) fn out_of_bounds() -> ApiError {
    ApiError::forbidden("A guest's credentials open only its own resource's signal and metadata.")
}

/// The guest that has an access key, if the request proves the secret.
async fn admit(host: &Host, access_key: &str, proves: impl FnOnce(&Guest) -> bool) -> Reply<Guest> {
    if !credentials::is_access_key(access_key) {
        return Err(ApiError::unauthorized());
    }
    let guest = host.engine().guest(access_key).await?.filter(proves);
    let guest = guest.ok_or_else(ApiError::unauthorized)?;
    host.guest_rate().take(access_key)?;
    Ok(guest)
}

pub(crate) async fn by_token(host: &Host, token: &str) -> Reply<Guest> {
    let proves = |guest: &Guest| signature::same(&credentials::token(guest), token);
    admit(host, credentials::access_key_in(token).unwrap_or_default(), proves).await
}
