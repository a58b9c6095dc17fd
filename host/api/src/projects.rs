//! The ids of projects, as an admin gives them.

use cresset_contract::{Method, Request};
use cresset_engine::Tenant;
use serde::Deserialize;

use crate::auth::{Actor, OWN_PROJECT};
use crate::error::{ApiError, Reply};

/// Keystone's limit.
const LONGEST_ID: usize = 64;

/// The project that an admin's route is about.
#[derive(Deserialize)]
pub(crate) struct OfProject {
    name: String,
}

impl OfProject {
    /// The project, in the admin's own cloud and region.
    pub fn tenant(self, admin: &Actor) -> Reply<Tenant> {
        check_form(&self.name)?;
        let own = admin.caller()?.tenant();
        Ok(if self.name == OWN_PROJECT { own } else { Tenant { project_id: self.name, ..own } })
    }
}

/// Refuses a text that could be no project's id.
pub(crate) fn check_form(id: &str) -> Reply<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    match id.len() <= LONGEST_ID && id.chars().all(is_plain) {
        true => Ok(()),
        false => Err(ApiError::bad_request("That is not the id of a project.")),
    }
}

/// A limit for a name, or for a mistyped id, would limit nobody. An admin whom Keystone does not
/// let ask is taken at their word.
pub(crate) async fn check(admin: &Actor, id: &str) -> Reply<()> {
    check_form(id)?;
    let Ok(caller) = admin.caller() else { return Ok(()) };
    let request = Request::new("identity", Method::Get, format!("/projects/{id}"));
    match caller.session.send(&request).await {
        Ok(response) if response.status == 404 => Err(ApiError::bad_request(format!(
            "No project has the id {id}. `openstack project list` gives the id for a name."
        ))),
        _ => Ok(()),
    }
}
