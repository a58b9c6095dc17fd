//! Whether a server has a guest that could answer a deployment.

use cresset_sdk::prelude::*;

/// The statuses of a server that runs nothing, and that will not start by itself.
const HALTED: [&str; 8] = [
    "SHUTOFF",
    "PAUSED",
    "SUSPENDED",
    "SHELVED",
    "SHELVED_OFFLOADED",
    "ERROR",
    "DELETED",
    "SOFT_DELETED",
];

/// Refuses a server of the same stack that is not set up to poll for deployments.
pub fn check_polls(server: &str) -> Result<()> {
    match peers::outline(server).unless(ErrorKind::NotFound)? {
        Some(peer) if peer.type_name == "OS::Nova::Server" && !peer.takes_deployments => {
            Err(Error::invalid(format!(
                "server {} takes no deployments: set its user_data_format to SOFTWARE_CONFIG",
                peer.name
            )))
        }
        _ => Ok(()),
    }
}

/// Whether the server exists and runs. `server` may be any text that a template gave.
pub fn is_running(server: &str) -> Result<bool> {
    // Nova knows nothing of such a machine.
    let peer = peers::outline(server).unless(ErrorKind::NotFound)?;
    if peer.is_some_and(|peer| peer.type_name == "OS::Heat::DeployedServer") {
        return Ok(true);
    }
    let could_be_an_id = |c: char| c == '-' || c.is_ascii_alphanumeric();
    if server.is_empty() || !server.chars().all(could_be_an_id) {
        return Ok(false);
    }
    let body = Request::new("compute", Method::Get, path!("/servers/{}", server)).fetch()?;
    let status = body.as_ref().and_then(|body| body.at("/server/status").as_str());
    Ok(status.is_some_and(|status| !HALTED.contains(&status)))
}
