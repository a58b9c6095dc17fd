//! The subnet for what a template gives no network, as Nova picks one for a server.

use cresset_sdk::prelude::*;

use crate::{NETWORK, SUBNET, given};

/// What [`subnet`] needs.
pub const RIGHTS: Capability = Capability::all(&[NETWORK.allow_list(), SUBNET.allow_list()]);

/// What an operator may configure.
#[derive(Properties)]
struct Settings {
    /// The name or id of the network to use, where a project has several.
    network: Option<String>,
}

/// The first IPv4 subnet of the network that the operator chose, or else of the only one that the
/// project has or shares.
pub fn subnet() -> Result<Value> {
    let (settings, project) = (context::settings::<Settings>()?, context::project_id());
    let fits = |it: &&Value| match given(&settings.network) {
        Some(chosen) => it["id"] == chosen || it["name"] == chosen,
        None => it["project_id"] == project || it["shared"] == true,
    };
    let all = NETWORK.list(&[("router:external", "false")])?;
    let usable =
        Vec::from_iter(all.iter().filter(fits).filter(|it| !it.items("subnets").is_empty()));
    let [network] = usable[..] else {
        let count = usable.len();
        let cause = format!(
            "the project has {count} networks to choose from; the plugin's setting `network` can name one"
        );
        return Err(Error::not_found(cause));
    };
    let subnets = SUBNET.list(&[("network_id", network.text("id")), ("ip_version", "4")])?;
    subnets
        .into_iter()
        .next()
        .ok_or_else(|| Error::not_found("the project's network has no IPv4 subnet"))
}
