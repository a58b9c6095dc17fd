//! Channels to a guest through other services: Swift objects behind temporary
//! URLs, and Zaqar queues.

pub mod agent;
pub mod dropbox;
pub mod swift;
pub mod zaqar;

use cresset_sdk::prelude::*;

/// The public URL of a service that a transport cannot do without.
fn require(service: &str, name: &str) -> Result<String> {
    let url = cloud::service(service)?.and_then(|service| service.url);
    url.ok_or_else(|| Error::invalid(format!("the cloud has no {name} (\"{service}\" service)")))
}
