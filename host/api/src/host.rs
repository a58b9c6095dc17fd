//! One process's engine, with all that it needs and all that leads to it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use cresset_cloud::{Client, CloudConfig};
use cresset_engine::{Delegate, Engine};
use cresset_sandbox::Registry;
use cresset_store::Store;
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;

use crate::auth::{LocalSessions, ServiceAccount, Trusts};
use crate::config::{BaseUrl, Config};
use crate::guest::Issuer;
use crate::listen::{self, Connections, Listener};
use crate::observe::Requests;
use crate::rate::RateLimit;
use crate::turns::Turns;
use crate::{routes, upkeep};

/// What the embedding program supplies beside the configuration.
pub struct Parts {
    /// The open store.
    pub store: Store,
    /// The built-in plugins, and how others are compiled.
    pub sandbox: cresset_sandbox::Options,
    /// A server's own account. Without one, no Keystone token is accepted.
    pub service: Option<CloudConfig>,
}

/// Why a host cannot start.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum HostError {
    #[error(transparent)]
    Plugins(#[from] cresset_sandbox::Error),
    #[error("the service account cannot log in: {0}")]
    ServiceAccount(cresset_cloud::Error),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: std::io::Error },
    #[error("cannot use {} for TLS: {reason}", path.display())]
    Tls { path: PathBuf, reason: String },
}

/// An engine and its API. Cheap to clone.
#[derive(Clone)]
pub struct Host(Arc<Shared>);

struct Shared {
    config: Config,
    engine: Engine,
    service: Option<Arc<ServiceAccount>>,
    local_sessions: LocalSessions,
    issuer: Arc<Issuer>,
    connections: Connections,
    chores: TaskTracker,
    requests: Requests,
    turns: Turns,
    project_rate: RateLimit,
    guest_rate: RateLimit,
}

impl Host {
    /// Assembles a host. It listens only if `guests.listen` is set, and carries on no stack unasked.
    pub async fn open(config: Config, parts: Parts) -> Result<Self, HostError> {
        let Parts { store, mut sandbox, service } = parts;
        let client = Client::new(config.cloud.clone());
        let service = match service {
            Some(cloud) => {
                let account = ServiceAccount::connect(&client, cloud, &config.identity).await;
                Some(Arc::new(account.map_err(HostError::ServiceAccount)?))
            }
            None => None,
        };
        sandbox.policy = config.policy.clone().unwrap_or(sandbox.policy);
        let issuer = Arc::new(Issuer::default());
        let trustee = service.clone().filter(|_| config.identity.trusts);
        let engine = Engine::new(cresset_engine::Parts {
            registry: Registry::open(store.clone(), sandbox).await?,
            store,
            options: config.engine.clone(),
            delegate: trustee.map(|account| {
                Arc::new(Trusts::new(account, config.identity.clone())) as Arc<dyn Delegate>
            }),
            gateway: Some(issuer.clone()),
            observer: None,
        });

        let Config { server, guests, .. } = &config;
        let host = Self(Arc::new(Shared {
            engine,
            service,
            issuer,
            local_sessions: LocalSessions::new(client),
            connections: Connections::new(server),
            chores: TaskTracker::new(),
            requests: Requests::default(),
            turns: Turns::new(server.requests_at_once),
            project_rate: RateLimit::new(server.requests_per_second, server.request_burst),
            guest_rate: RateLimit::new(guests.requests_per_second, guests.request_burst),
            config,
        }));
        if let Some(address) = host.config().guests.listen {
            host.listen_for_guests(address).await?;
        }
        Ok(host)
    }

    /// The API for local commands. It trusts whoever can reach it, so never serve it on a network.
    pub fn local_router(&self) -> Router {
        routes::for_local_commands(self)
    }

    /// Serves signals and metadata at an address, and gives the one that was bound.
    pub async fn listen_for_guests(&self, address: SocketAddr) -> Result<SocketAddr, HostError> {
        let url = self.config().guests.url.clone();
        let bound = self.listen(address, url.clone(), routes::for_guests(self)).await?;
        self.direct_guests(url, bound);
        Ok(bound)
    }

    /// Serves the whole API at `server.listen`, and gives the address that was bound. From now on
    /// the host carries on unfinished stacks and prunes deleted ones.
    pub async fn serve(&self) -> Result<SocketAddr, HostError> {
        let Config { server, guests, .. } = self.config();
        let bound =
            self.listen(server.listen, server.public_url.clone(), routes::for_users(self)).await?;
        if guests.listen.is_none() {
            self.direct_guests(guests.url.clone().or(server.public_url.clone()), bound);
        }
        self.0.chores.spawn(upkeep::run(self.clone()));
        Ok(bound)
    }

    /// The URL of a listener's address.
    pub fn url_of(&self, address: SocketAddr) -> String {
        let scheme = if self.config().server.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{address}")
    }

    /// Lets requests in flight finish, stops the engine at safe points, and closes the store.
    pub async fn shut_down(&self) {
        self.connections().close().await;
        self.engine().shut_down().await;
        self.0.chores.close();
        self.0.chores.wait().await;
        self.store().close().await;
    }

    async fn listen(
        &self,
        address: SocketAddr,
        public_url: Option<BaseUrl>,
        router: Router,
    ) -> Result<SocketAddr, HostError> {
        let tls = self.config().server.tls.as_ref().map(listen::acceptor).transpose()?;
        let failed = |cause| HostError::Listen { address, cause };
        let socket = TcpListener::bind(address).await.map_err(failed)?;
        let bound = socket.local_addr().map_err(failed)?;
        let listener = Listener { socket, tls, public_url, router };
        self.0.chores.spawn(self.connections().clone().accept(listener));
        Ok(bound)
    }

    /// Chooses the root of the URLs that guests are given.
    fn direct_guests(&self, configured: Option<BaseUrl>, bound: SocketAddr) {
        let own = || (!bound.ip().is_unspecified()).then(|| self.url_of(bound));
        let listed = || {
            let url = self.service_account()?.session.endpoint("orchestration").ok()??;
            (url.port_or_known_default()? == bound.port())
                .then(|| url.origin().ascii_serialization())
        };
        match configured.map(|url| url.to_string()).or_else(own).or_else(listed) {
            Some(base) => self.0.issuer.set_base(base),
            None => {
                tracing::warn!("guests cannot call {bound}: set guests.url, or signals will fail")
            }
        }
    }

    /// Its configuration.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// Its store.
    pub fn store(&self) -> &Store {
        self.0.engine.store()
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub(crate) fn registry(&self) -> &Registry {
        self.0.engine.registry()
    }

    pub(crate) fn service_account(&self) -> Option<&ServiceAccount> {
        self.0.service.as_deref()
    }

    pub(crate) fn local_sessions(&self) -> &LocalSessions {
        &self.0.local_sessions
    }

    pub(crate) fn connections(&self) -> &Connections {
        &self.0.connections
    }

    pub(crate) fn requests(&self) -> &Requests {
        &self.0.requests
    }

    pub(crate) fn turns(&self) -> &Turns {
        &self.0.turns
    }

    pub(crate) fn project_rate(&self) -> &RateLimit {
        &self.0.project_rate
    }

    pub(crate) fn guest_rate(&self) -> &RateLimit {
        &self.0.guest_rate
    }
}
