//! The network that a floating IP comes from, where the template names none.

use cresset_sdk::prelude::*;

use crate::{NETWORK, given};

/// What an operator may configure.
#[derive(Properties)]
struct Settings {
    /// The name or id of the network to take addresses from, where there are several.
    external_network: Option<String>,
}

/// Its id. It needs the right to list networks.
pub fn network() -> Result<String> {
    let networks = NETWORK.list(&[("router:external", "true")])?;
    let chosen = context::settings::<Settings>()?.external_network;
    external_network(&networks, given(&chosen)).map(str::to_owned)
}

/// The one that the operator chose, the only one, or the cloud's default.
fn external_network<'a>(all: &'a [Value], chosen: Option<&str>) -> Result<&'a str> {
    let fits = |network: &&Value| match chosen {
        Some(chosen) => network["id"] == chosen || network["name"] == chosen,
        None => all.len() == 1 || network["is_default"] == true,
    };
    let problem = match (&Vec::from_iter(all.iter().filter(fits))[..], chosen) {
        ([network], _) => return Ok(network.text("id")),
        (_, Some(chosen)) => {
            format!("external_network {chosen:?} names no single external network")
        }
        _ if all.is_empty() => "the cloud has no external network".to_owned(),
        _ => format!(
            "the cloud has {} external networks and no default one; use OS::Neutron::FloatingIP, \
             or name one in the plugin's setting external_network",
            all.len()
        ),
    };
    Err(Error::failed(problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn among_several_external_networks_none_is_guessed() {
        let mut all = vec![json!({"id": "1", "name": "a"})];
        assert_eq!(external_network(&all, None), Ok("1"));
        all.push(json!({"id": "2", "name": "b"}));
        assert!(external_network(&all, None).is_err());
        assert_eq!(external_network(&all, Some("b")), Ok("2"));
        all.push(json!({"id": "3", "is_default": true}));
        assert_eq!(external_network(&all, None), Ok("3"));
        assert!(external_network(&all, Some("c")).is_err());
    }
}
