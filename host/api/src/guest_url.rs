//! The root of the URLs that guests are given.

use std::net::SocketAddr;
use std::time::Duration;

use cresset_cloud::Session;
use http::StatusCode;
use url::{Host, Url};

/// How long a start waits to hear whether the catalog's entry is Heat's.
const PATIENCE: Duration = Duration::from_secs(5);

/// Where guests reach this host.
#[derive(Clone)]
pub(crate) enum GuestUrl {
    /// The operator has said so.
    Configured(String),
    /// It is the catalog's entry, or the address that this host listens on.
    Inferred(String),
}

impl GuestUrl {
    /// The root for the guests of a cloud, unless they could not call it.
    pub fn for_cloud(&self, cloud: &str) -> Result<&str, String> {
        match self {
            Self::Inferred(url)
                if is_loopback(url) == Some(true) && is_loopback(cloud) == Some(false) =>
            {
                Err(format!(
                    "guests cannot call {url}, which is a loopback address: set guests.url to an \
                     address that leads from them to this host"
                ))
            }
            Self::Configured(url) | Self::Inferred(url) => Ok(url),
        }
    }
}

/// None if it is no HTTP URL, as the name of a simulated cloud is not.
fn is_loopback(url: &str) -> Option<bool> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    Some(match url.host()? {
        Host::Domain(name) => name.rsplit('.').next() == Some("localhost"),
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.to_canonical().is_loopback(),
    })
}

/// The root of the catalog's public `orchestration` entry, with any prefix that a proxy has.
fn listed(account: &Session) -> Option<Url> {
    let mut url = account.public_endpoint("orchestration").ok()??;
    let path = format!("{}/", url.path());
    url.set_path(path.rsplit_once("/v1/").map_or(&path, |(prefix, _)| prefix));
    url.set_query(None);
    Some(url)
}

fn text(url: &Url) -> String {
    url.as_str().trim_end_matches('/').to_owned()
}

/// The catalog's entry, unless Heat still answers there. That nothing answers is no objection:
/// a proxy may start after this host. But none can be waiting to lead to a port that is yet to be drawn.
pub(crate) async fn from_catalog(account: &Session, listen: SocketAddr) -> Option<String> {
    let url = listed(account)?;
    let client = account.http_client(&url).ok()?;
    let status_of = async |path: &str| {
        let answer = client.get(format!("{}{path}", text(&url))).timeout(PATIENCE).send().await;
        answer.ok().map(|answer| answer.status())
    };
    let health = status_of("/healthz").await;
    if listen.port() == 0 && health.is_none() {
        return None;
    }
    // Heat offers its versions at the root, as we do, and has no `/healthz`.
    if matches!(health, Some(StatusCode::NOT_FOUND | StatusCode::MULTIPLE_CHOICES))
        && status_of("/").await == Some(StatusCode::MULTIPLE_CHOICES)
    {
        tracing::info!(%url, "the catalog leads to Heat, so guests are not sent there");
        return None;
    }
    Some(text(&url))
}

/// The catalog's entry, if it has a listener's port.
pub(crate) fn listed_at(account: &Session, bound: SocketAddr) -> Option<String> {
    listed(account)
        .filter(|url| url.port_or_known_default() == Some(bound.port()))
        .map(|url| text(&url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guests_of_a_distant_cloud_get_no_loopback_address_unless_it_is_configured() {
        let distant = "https://keystone.example/v3";
        for url in ["http://127.0.0.1:8004", "https://[::1]:8004", "http://localhost/heat"] {
            let inferred = GuestUrl::Inferred(url.to_owned());
            assert!(inferred.for_cloud(distant).unwrap_err().contains("set guests.url"));
            assert_eq!(inferred.for_cloud("http://127.0.0.1:5000/v3"), Ok(url));
            assert_eq!(GuestUrl::Configured(url.to_owned()).for_cloud(distant), Ok(url));
        }
        assert!(GuestUrl::Inferred("http://192.0.2.1:8004".to_owned()).for_cloud(distant).is_ok());
    }
}
