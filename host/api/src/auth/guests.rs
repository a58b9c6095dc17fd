//! Finds the guest that a request's credentials prove.

use cresset_engine::Guest;

use crate::app::App;
use crate::error::{ApiError, Reply};
use crate::guest_keys;
use crate::origin::Origin;

/// The guest that has an access key, if the request proves the secret. Only then is the request
/// counted, so that no one can use up a guest's rate, or a project's, without its credentials.
pub(crate) async fn admit_guest(
    app: &App,
    origin: &Origin,
    access_key: &str,
    proves: impl FnOnce(&Guest) -> bool,
) -> Reply<Guest> {
    if !guest_keys::is_access_key(access_key) {
        return Err(ApiError::unauthorized());
    }
    let guest = app.engine().guest(access_key).await?.filter(proves);
    let guest = guest.ok_or_else(ApiError::unauthorized)?;
    origin.charge_to(&guest.tenant.project_id);
    app.guest_rate().take(access_key)?;
    app.project_guest_rate().take(&guest.tenant.project_id)?;
    Ok(guest)
}

pub(crate) async fn guest_by_token(app: &App, origin: &Origin, token: &str) -> Reply<Guest> {
    let proves = |guest: &Guest| guest_keys::same(&guest_keys::token(guest), token);
    admit_guest(app, origin, guest_keys::access_key_in(token).unwrap_or_default(), proves).await
}
