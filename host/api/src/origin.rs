//! Who sent a request and to what address, seen through trusted proxies.

use std::net::{IpAddr, SocketAddr};

use axum::extract::FromRequestParts;
use http::HeaderMap;
use http::request::Parts;
use http::uri::{Authority, PathAndQuery};
use tokio::sync::OwnedSemaphorePermit;

use crate::app::App;
use crate::config::{Network, ServerConfig};
use crate::error::ApiError;
use crate::listen::{Peer, Seat};
use crate::queues::Queues;

/// The id under which a request is answered and logged.
#[derive(Clone)]
pub(crate) struct LoggedAs(pub String);

/// The client's side of a request.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    /// The API's root as the client addresses it, with no final slash.
    pub base: String,
    /// The client's address. None for the local command line.
    pub client: Option<IpAddr>,
    /// The connection that it came on. None for the local command line.
    pub seat: Option<Seat>,
}

impl Origin {
    pub fn of(headers: &HeaderMap, peer: Option<&Peer>, config: &ServerConfig) -> Self {
        let proxied = peer.is_some_and(|peer| Network::any(&config.trusted_proxies, peer.address));
        let forwarded = Forwarded(proxied.then_some(headers));
        let client =
            peer.map(|peer| forwarded.client(&config.trusted_proxies).unwrap_or(peer.address));
        if let Some(url) = peer.and_then(|peer| peer.public_url.as_ref()) {
            return Self { base: url.to_string(), client, seat: None };
        }

        let secure = match forwarded.last("proto", "x-forwarded-proto") {
            Some(scheme) => scheme.eq_ignore_ascii_case("https"),
            None => peer.is_some_and(|peer| peer.secure),
        };
        let hosts = [forwarded.last("host", "x-forwarded-host"), text(headers, "host")];
        let host = hosts.into_iter().flatten().find(|host| is_host(host)).unwrap_or("localhost");
        let prefix = forwarded.last("prefix", "x-forwarded-prefix").filter(|path| is_path(path));
        let prefix = prefix.unwrap_or_default().trim_end_matches('/');
        let scheme = if secure { "https" } else { "http" };
        Self { base: format!("{scheme}://{host}{prefix}"), client, seat: None }
    }

    /// Counts the connection as a project's, now that the request has proved to be.
    pub fn charge_to(&self, project: &str) {
        self.seat.iter().for_each(|seat| seat.charge_to(project));
    }

    /// Waits for a place in a project's queue. Meanwhile a full host may close the connection.
    pub async fn wait_in(&self, queues: &Queues, project: &str) -> Option<OwnedSemaphorePermit> {
        let _queued = self.seat.as_ref().map(Seat::queue);
        queues.wait(project).await
    }
}

impl FromRequestParts<App> for Origin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let origin = Self::of(&parts.headers, parts.extensions.get(), &app.config().server);
        Ok(Self { seat: parts.extensions.get().cloned(), ..origin })
    }
}

/// A header's value, if it is text.
pub(crate) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn is_host(text: &str) -> bool {
    !text.contains('@') && text.parse::<Authority>().is_ok()
}

fn is_path(text: &str) -> bool {
    text.starts_with('/') && text.parse::<PathAndQuery>().is_ok_and(|path| path.path() == text)
}

/// The headers of a request that came through a trusted proxy.
struct Forwarded<'a>(Option<&'a HeaderMap>);

impl<'a> Forwarded<'a> {
    fn items(&self, header: &str) -> impl Iterator<Item = &'a str> {
        let values = self.0.into_iter().flat_map(move |headers| headers.get_all(header));
        values.filter_map(|value| value.to_str().ok()).flat_map(|value| value.split(','))
    }

    /// What each hop says in the `X-` header, or else under `key` in `Forwarded`.
    fn hops(&self, key: &str, header: &str) -> Vec<&'a str> {
        let hops: Vec<_> = self.items(header).map(str::trim).collect();
        if !hops.is_empty() {
            return hops;
        }
        self.items("forwarded")
            .flat_map(|hop| hop.split(';'))
            .filter_map(|pair| pair.trim().split_once('='))
            .filter(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| value.trim_matches('"'))
            .collect()
    }

    /// The nearest proxy's word. Earlier values may be the client's own.
    fn last(&self, key: &str, header: &str) -> Option<&'a str> {
        self.hops(key, header).pop()
    }

    /// The nearest hop that is not one of the trusted proxies.
    fn client(&self, trusted: &[Network]) -> Option<IpAddr> {
        let hops = self.hops("for", "x-forwarded-for").into_iter().rev();
        let mut addresses = hops.map_while(|hop| match hop.parse::<SocketAddr>() {
            Ok(socket) => Some(socket.ip()),
            Err(_) => hop.trim_matches(['[', ']']).parse().ok(),
        });
        addresses.find(|address| !Network::any(trusted, *address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(from: &str, headers: &[(&'static str, &str)]) -> Origin {
        let config: ServerConfig = toml::from_str(r#"trusted_proxies = ["10.0.0.0/8"]"#).unwrap();
        let mut map = HeaderMap::new();
        map.insert("host", "inner:8004".parse().unwrap());
        for (name, value) in headers {
            map.append(*name, value.parse().unwrap());
        }
        let peer = Peer { address: from.parse().unwrap(), secure: false, public_url: None };
        Origin::of(&map, Some(&peer), &config)
    }

    const PROXIED: &[(&str, &str)] = &[
        ("x-forwarded-proto", "https"),
        ("x-forwarded-host", "cloud.example"),
        ("x-forwarded-prefix", "/heat/"),
        ("x-forwarded-for", "203.0.113.9, 198.51.100.7, 10.0.0.2"),
    ];

    #[test]
    fn a_trusted_proxy_is_believed_about_the_nearest_client() {
        let origin = origin("10.0.0.1", PROXIED);
        assert_eq!(origin.base, "https://cloud.example/heat");
        assert_eq!(origin.client, "198.51.100.7".parse().ok());
    }

    #[test]
    fn anyone_else_is_not() {
        let origin = origin("192.0.2.1", PROXIED);
        assert_eq!(origin.base, "http://inner:8004");
        assert_eq!(origin.client, "192.0.2.1".parse().ok());
    }

    #[test]
    fn the_standard_header_works_too() {
        let header = r#"for="[2001:db8::1]:4711";proto=https;host=cloud.example"#;
        let origin = origin("10.0.0.1", &[("forwarded", header)]);
        assert_eq!(origin.base, "https://cloud.example");
        assert_eq!(origin.client, "2001:db8::1".parse().ok());
    }

    #[test]
    fn malformed_hosts_and_prefixes_stay_out_of_links() {
        let headers = [("x-forwarded-host", "a@b/c"), ("x-forwarded-prefix", "/x?y")];
        assert_eq!(origin("10.0.0.1", &headers).base, "http://inner:8004");
    }
}
