//! Finds the guest that a request's credentials prove.

use cresset_cloud::Identity;
use cresset_engine::Guest;

use crate::accounts::Role;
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
    count_guest(app, origin, &guest).map(|()| guest)
}

/// Counts the request of a guest that has proved who it is.
pub(crate) fn count_guest(app: &App, origin: &Origin, guest: &Guest) -> Reply<()> {
    origin.charge_to(&guest.tenant.project_id);
    app.guest_rate().take(&guest.access_key)?;
    app.project_guest_rate().take(&guest.tenant.project_id)
}

/// The guest for whom Heat made this Keystone user, if its stack has moved here.
pub(super) async fn guest_of_heat(
    app: &App,
    origin: &Origin,
    user: &Identity,
) -> Reply<Option<Guest>> {
    if Role::of(user, &app.config().identity).is_some() {
        return Ok(None);
    }
    let guest = app.engine().guest(&user.user_id).await?;
    let guest = guest.filter(|guest| logs_in_to(guest, &user.project_id));
    guest.map(|guest| count_guest(app, origin, &guest).map(|()| guest)).transpose()
}

/// Whether a project is the one that Heat made for a guest's stack.
pub(super) fn logs_in_to(guest: &Guest, project: &str) -> bool {
    guest.heirloom.as_ref().is_some_and(|it| it.project_id.as_deref() == Some(project))
}

pub(crate) async fn guest_by_token(app: &App, origin: &Origin, token: &str) -> Reply<Guest> {
    let proves = |guest: &Guest| guest_keys::same(&guest_keys::token(guest), token);
    admit_guest(app, origin, guest_keys::access_key_in(token).unwrap_or_default(), proves).await
}
