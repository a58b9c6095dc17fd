//! The `[notifications]` table. Its keys for the message bus have oslo.messaging's names.

use std::path::PathBuf;

use cresset_cloud::Secret;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

/// Where the start and the end of each operation are announced.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NotificationConfig {
    /// RabbitMQ's hosts, accounts and virtual host.
    pub transport_url: Option<Transport>,
    /// Whether to reach them through TLS.
    pub ssl: bool,
    /// The authorities for that, as PEM. None: the public ones.
    pub ssl_ca_file: Option<PathBuf>,
    /// The exchange to publish at.
    pub control_exchange: String,
    /// Each gets a copy.
    pub topics: Vec<String>,
    /// Whether an exchange or a queue that has to be made is durable.
    pub amqp_durable_queues: bool,
    /// Whether such a queue is a quorum queue, which is durable too.
    pub rabbit_quorum_queue: bool,
    /// A URL that each notification is posted to. It may hold a secret.
    #[serde(deserialize_with = "http_url")]
    pub webhook: Option<Secret>,
    /// The key of the signature on each post.
    pub webhook_secret: Option<Secret>,
    /// How long one that cannot be delivered is kept.
    pub keep_hours: u16,
}

impl Default for NotificationConfig {
    fn default() -> Self {
        Self {
            transport_url: None,
            ssl: false,
            ssl_ca_file: None,
            control_exchange: "heat".to_owned(),
            topics: vec!["notifications".to_owned()],
            amqp_durable_queues: false,
            rabbit_quorum_queue: false,
            webhook: None,
            webhook_secret: None,
            keep_hours: 72,
        }
    }
}

impl NotificationConfig {
    pub(crate) const BUS: &str = "bus";
    pub(crate) const WEBHOOK: &str = "webhook";

    /// The names of the outboxes that it has a receiver for.
    pub(crate) fn outboxes(&self) -> Vec<&'static str> {
        let bus = self.transport_url.as_ref().map(|_| Self::BUS);
        bus.into_iter().chain(self.webhook.as_ref().map(|_| Self::WEBHOOK)).collect()
    }
}

fn http_url<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Secret>, D::Error> {
    let text = Secret::deserialize(deserializer)?;
    match Url::parse(text.expose()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Some(text)),
        _ => Err(serde::de::Error::custom("expected an http or https URL")),
    }
}

/// A URL such as `rabbit://USER:PASSWORD@HOST:5672,USER:PASSWORD@OTHER:5672/VIRTUAL_HOST`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Transport {
    /// They are tried in turn.
    pub brokers: Vec<Broker>,
    /// The virtual host.
    pub virtual_host: String,
}

/// One of RabbitMQ's hosts.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Broker {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Secret,
}

impl TryFrom<String> for Transport {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const FORM: &str = "expected rabbit://USER:PASSWORD@HOST:PORT/VIRTUAL_HOST, with no query";
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let rest = text.strip_prefix("rabbit://").filter(|rest| !rest.contains('?')).ok_or(FORM)?;
        let (hosts, virtual_host) = rest.split_once('/').unwrap_or((rest, ""));
        let broker = |host: &str| {
            let url = Url::parse(&format!("rabbit://{host}")).ok()?;
            Some(Broker {
                host: url.host_str()?.to_owned(),
                port: url.port().unwrap_or(5672),
                user: decode(url.username()),
                password: Secret::new(decode(url.password()?)),
            })
        };
        Ok(Self {
            brokers: hosts.split(',').map(broker).collect::<Option<_>>().ok_or(FORM)?,
            virtual_host: if virtual_host.is_empty() {
                "/".to_owned()
            } else {
                decode(virtual_host)
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transport_url_has_several_hosts_and_a_virtual_one() {
        let read = |text: &str| Transport::try_from(text.to_owned());
        let Transport { brokers, virtual_host } =
            read("rabbit://a:p%40ss@one,b:x@two:5671//").unwrap();
        let shown = brokers.iter().map(|it| (&*it.user, it.password.expose(), &*it.host, it.port));
        assert_eq!(Vec::from_iter(shown), [("a", "p@ss", "one", 5672), ("b", "x", "two", 5671)]);
        assert_eq!(virtual_host, "/");
        assert_eq!(read("rabbit://a:b@one/heat").unwrap().virtual_host, "heat");
        for bad in
            ["kafka://a:b@one", "rabbit://one", "rabbit://a:b@one:port", "rabbit://a:b@one/?ssl=1"]
        {
            assert!(read(bad).is_err(), "{bad}");
        }
    }
}
