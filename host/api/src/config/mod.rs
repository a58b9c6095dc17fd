//! The configuration file. `docs/server.md` describes it for operators.

mod notifications;

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use ipnet::IpNet;
use serde::Deserialize;
use url::Url;

pub use notifications::{Broker, NotificationConfig, Transport};

/// All that an operator can set. Every table and key is optional.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The listener.
    pub server: ServerConfig,
    /// How guests reach this host.
    pub guests: GuestConfig,
    /// Tokens, roles and trusts.
    pub identity: IdentityConfig,
    /// What users may do with stacks, and how long deleted ones are kept.
    pub stacks: StackConfig,
    /// The Heat that serves the projects that have not moved.
    pub heat: Option<HeatConfig>,
    /// The server's log.
    pub log: LogConfig,
    /// Who is told when operations begin and end.
    pub notifications: NotificationConfig,
    /// Where state is kept.
    pub store: cresset_store::Config,
    /// Limits and quotas.
    pub engine: cresset_engine::Options,
    /// The cloud client's limits, and named endpoints.
    pub cloud: cresset_cloud::Options,
    /// Grants, limits and settings for plugins.
    pub policy: Option<cresset_sandbox::Policy>,
}

/// A configuration file that cannot be used. It quotes no line, which might hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {reason}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct ConfigError {
    path: PathBuf,
    line: Option<usize>,
    reason: String,
}

impl Config {
    /// Reads a TOML file. The paths of certificates and environments start at its folder.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let error = |line, reason| ConfigError { path: path.to_owned(), line, reason };
        let text = cresset_text::read(path, cresset_text::SETTINGS_BYTES)
            .map_err(|cause| error(None, cause.to_string()))?;
        let mut config: Self = toml::from_str(&text).map_err(|cause| {
            let before = cause.span().and_then(|span| text.get(..span.start));
            let line = before.map(|text| text.split('\n').count());
            let explained = line.map(|line| cresset_text::with_cause(cause.message(), &text, line));
            error(line, explained.unwrap_or_else(|| cause.message().to_owned()))
        })?;
        for (name, endpoint) in &config.cloud.endpoints {
            endpoint
                .check(name)
                .map_err(|why| error(None, format!("cloud.endpoints.{name}: {why}")))?;
        }
        let tls = config.server.tls.iter_mut().flat_map(|tls| [&mut tls.certificate, &mut tls.key]);
        let others = [&mut config.stacks.environment_dir, &mut config.notifications.ssl_ca_file];
        for named in tls.chain(others.into_iter().flatten()) {
            *named = path.with_file_name("").join(&*named);
        }
        Ok(config)
    }
}

/// The `[server]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    /// The address of the API.
    pub listen: SocketAddr,
    /// The root of links and redirects. None: the address that each request came to.
    pub public_url: Option<BaseUrl>,
    /// The certificate, for every listener.
    pub tls: Option<TlsConfig>,
    /// Whose forwarding headers are believed.
    pub trusted_proxies: Vec<Network>,
    /// Who may read the metrics.
    pub metrics_clients: Vec<Network>,
    /// The largest body of a user's request, apart from a plugin.
    pub max_body_bytes: usize,
    /// Connections that stay open. For each further one, whoever has most gives one up.
    pub max_connections: usize,
    /// Those from one address, unless it is loopback or a trusted proxy.
    pub max_connections_per_client: usize,
    /// How long a client may idle, take over a request's head, or leave an answer unread.
    pub client_timeout_seconds: u32,
    /// How long a request's body may take to arrive.
    pub body_timeout_seconds: u32,
    /// How long requests in flight get to finish at shutdown.
    pub shutdown_grace_seconds: u32,
    /// How many of one project's requests are worked on at a time. The rest wait.
    pub requests_at_once: usize,
    /// How many may be unanswered, with those that wait or watch. Further ones are refused.
    pub max_open_requests: usize,
    /// The steady rate of one project's requests. Zero: no limit.
    pub requests_per_second: u32,
    /// How many of them may come at once.
    pub request_burst: u32,
}

impl Default for ServerConfig {
    fn default() -> Self {
        let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8004).into(),
            public_url: None,
            tls: None,
            trusted_proxies: Vec::new(),
            metrics_clients: loopback.map(|address| Network(address.into())).into(),
            max_body_bytes: 48 << 20,
            max_connections: 900,
            max_connections_per_client: 128,
            client_timeout_seconds: 30,
            body_timeout_seconds: 60,
            shutdown_grace_seconds: 20,
            requests_at_once: 16,
            max_open_requests: 256,
            requests_per_second: 500,
            request_burst: 5000,
        }
    }
}

/// The `[server.tls]` table: two PEM files.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsConfig {
    /// The server's certificate, then any intermediate ones.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

/// The `[guests]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuestConfig {
    /// A further address, which serves nothing but signals and metadata.
    pub listen: Option<SocketAddr>,
    /// Whether that address also serves users' calls of the CloudFormation-style API.
    pub cloudformation: bool,
    /// The root of the URLs that guests are given. None: the catalog's, or the address listened on.
    pub url: Option<BaseUrl>,
    /// The largest signal, from a guest or a user.
    pub max_signal_bytes: usize,
    /// The steady rate of requests with one resource's credentials. Zero: no limit.
    pub requests_per_second: u32,
    /// How many of them may come at once.
    pub request_burst: u32,
    /// The steady rate of all of one project's guests together. Zero: no limit.
    pub project_requests_per_second: u32,
    /// How many of their requests may come at once.
    pub project_request_burst: u32,
}

impl Default for GuestConfig {
    fn default() -> Self {
        Self {
            listen: None,
            cloudformation: false,
            url: None,
            max_signal_bytes: 1 << 20,
            requests_per_second: 100,
            request_burst: 2000,
            project_requests_per_second: 1000,
            project_request_burst: 20_000,
        }
    }
}

/// The `[identity]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IdentityConfig {
    /// How long Keystone's word on a token is remembered, and so how long a revoked one works.
    pub token_cache_seconds: u32,
    /// Whether users' work is carried on through trusts.
    pub trusts: bool,
    /// The roles that may read a project's stacks.
    pub reader_roles: Vec<String>,
    /// Those that may also change them.
    pub member_roles: Vec<String>,
    /// Those that reach every project, and manage plugins.
    pub admin_roles: Vec<String>,
}

impl Default for IdentityConfig {
    fn default() -> Self {
        Self {
            token_cache_seconds: 30,
            trusts: true,
            reader_roles: vec!["reader".to_owned()],
            member_roles: vec!["member".to_owned(), "_member_".to_owned()],
            admin_roles: vec!["admin".to_owned()],
        }
    }
}

/// The `[stacks]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StackConfig {
    /// A stack with one of these tags is listed only on request.
    pub hidden_tags: Vec<String>,
    /// Whether stacks may be abandoned and exported.
    pub abandon: bool,
    /// Whether stacks may be adopted.
    pub adopt: bool,
    /// How long a server keeps a deleted stack's records.
    pub keep_deleted_days: u16,
    /// Where templates may be fetched from, besides the cloud's object store.
    pub template_urls: Vec<BaseUrl>,
    /// A folder of environments whose mappings of types hold for every stack.
    pub environment_dir: Option<PathBuf>,
}

impl Default for StackConfig {
    fn default() -> Self {
        Self {
            hidden_tags: Vec::new(),
            abandon: true,
            adopt: true,
            keep_deleted_days: 30,
            template_urls: Vec::new(),
            environment_dir: None,
        }
    }
}

/// The `[heat]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeatConfig {
    /// The root of `heat-api`.
    pub url: BaseUrl,
    /// The root of `heat-api-cfn`.
    pub cloudformation_url: Option<BaseUrl>,
}

/// The `[log]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogConfig {
    /// Levels by target, such as `info,access=warn`.
    pub filter: String,
    /// One JSON object a line, in place of text.
    pub json: bool,
    /// The root of an OpenTelemetry collector that takes OTLP over HTTP.
    pub traces: Option<BaseUrl>,
}

impl Default for LogConfig {
    fn default() -> Self {
        Self {
            filter: "warn,cresset=info,access=info,audit=info".to_owned(),
            json: false,
            traces: None,
        }
    }
}

/// An HTTP or HTTPS URL that paths can be appended to. It displays with no final slash.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Url")]
pub struct BaseUrl(Url);

impl TryFrom<Url> for BaseUrl {
    type Error = &'static str;

    fn try_from(url: Url) -> Result<Self, Self::Error> {
        let bare = url.query().or(url.fragment()).is_none() && !url.authority().contains('@');
        if bare && matches!(url.scheme(), "http" | "https") {
            Ok(Self(url))
        } else {
            Err("expected an http or https URL with no user, query or fragment")
        }
    }
}

impl BaseUrl {
    /// Whether a URL lies at it or below it, however a server reads its path.
    pub(crate) fn covers(&self, url: &Url) -> bool {
        let rest = url.path().strip_prefix(self.0.path().trim_end_matches('/'));
        let decoded = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
        url.origin() == self.0.origin()
            && !url.authority().contains('@')
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            && !decoded.split(['/', '\\', ';']).any(|segment| segment == "..")
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// An address, or a range such as `10.0.0.0/8`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(IpNet);

impl Network {
    pub(crate) fn any(networks: &[Self], address: IpAddr) -> bool {
        networks.iter().any(|network| network.0.contains(&address))
    }
}

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parsed = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        parsed.map(Self).map_err(|_| format!("{text:?} is neither an address nor a network"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<Config, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        std::fs::write(&path, text).unwrap();
        Config::load(&path).map_err(|error| error.to_string())
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        for (text, expected) in [
            ("[server]\n\nlisen = 1", "config.toml:3: unknown field `lisen`"),
            ("[server]\ntrusted_proxies = ['proxy']", "config.toml:2: \"proxy\" is neither"),
            ("[guests]\nurl = 'ftp://host'", "config.toml:2: expected an http or https URL"),
        ] {
            let error = load(text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn a_broken_line_is_not_quoted() {
        let error = load("[store]\nurl = 'postgres://user:hunter2@db").unwrap_err();
        assert!(!error.contains("hunter2"), "{error}");
    }

    #[test]
    fn a_base_covers_only_what_lies_below_it() {
        let url = |text: &str| Url::parse(text).unwrap();
        let base = BaseUrl::try_from(url("https://git.example/templates/")).unwrap();
        assert!(base.covers(&url("https://GIT.example:443/templates/a/b.yaml?ref=main")));
        for outside in [
            "http://git.example/templates/a",
            "https://git.example:8443/templates/a",
            "https://git.example.evil.example/templates/a",
            "https://user@git.example/templates/a",
            "https://git.example/templates-private/a",
            "https://git.example/templates/../private",
            "https://git.example/templates/%2e%2e/private",
            "https://git.example/templates/..%2fprivate",
            "https://git.example/templates/..;/private",
        ] {
            assert!(!base.covers(&url(outside)), "{outside}");
        }
    }

    #[test]
    fn the_sample_file_loads() {
        let config = load(include_str!("../../../../docs/deploy/config.toml")).unwrap();
        assert!(config.server.tls.is_some());
    }
}
