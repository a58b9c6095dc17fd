//! Starts and stops one process's engine, and the listeners that lead to it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use cresset_cloud::{Client, CloudConfig};
use cresset_engine::{Delegate, Engine};
use cresset_sandbox::Registry;
use cresset_store::Store;
use tokio_util::task::TaskTracker;

use crate::accounts::{ServiceAccount, Trusts};
use crate::app::App;
use crate::config::{BaseUrl, Config};
use crate::credentials::InStore;
use crate::global::Global;
use crate::guest_keys::Issuer;
use crate::guest_url::{self, GuestUrl};
use crate::listen::{self, Listener, TlsError};
use crate::{notify, routes, upkeep};

/// What the embedding program supplies beside the configuration.
pub struct Dependencies {
    /// The open store.
    pub store: Store,
    /// The built-in plugins, and how others are compiled.
    pub sandbox: cresset_sandbox::Options,
    /// A server's own account. Without one, no Keystone token is accepted.
    pub service: Option<CloudConfig>,
    /// The file that the program appends the `audit` lines to, which admins may read.
    pub audit_log: PathBuf,
}

/// Why an [`ApiServer`] cannot start.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum StartError {
    #[error(transparent)]
    Plugins(#[from] cresset_sandbox::Error),
    #[error("the store cannot be migrated: {0}")]
    Migration(cresset_engine::Error),
    #[error("the service account cannot log in: {0}")]
    ServiceAccount(cresset_cloud::Error),
    #[error(
        "the service account cannot use trusts, since it logs in with an application credential \
         or a trust: give it a password, or set identity.trusts = false"
    )]
    NoTrustee,
    #[error(
        "cloud.endpoints.{0} has one secret or certificate for several projects. Take it out, and \
         have each project run `cresset credential set {0}`; or list one project in `projects`; or \
         set shared = true"
    )]
    UndeclaredSharing(String),
    #[error("stacks.environment_dir: {0}")]
    Environment(String),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: std::io::Error },
    #[error(transparent)]
    Tls(#[from] TlsError),
}

/// One credential must not come to serve many projects unless the operator has said so.
fn check_sharing(config: &Config) -> Result<(), StartError> {
    for (name, endpoint) in config.cloud.endpoints.iter().filter(|(_, it)| it.is_shared()) {
        if !endpoint.shared {
            return Err(StartError::UndeclaredSharing(name.clone()));
        }
        tracing::warn!("{}", cresset_cloud::sharing_note(name));
    }
    Ok(())
}

/// An engine and its API.
pub struct ApiServer {
    app: App,
    issuer: Arc<Issuer>,
    chores: TaskTracker,
}

impl ApiServer {
    /// Starts the engine. It listens only if `guests.listen` is set, and carries on no stack unasked.
    pub async fn open(config: Config, dependencies: Dependencies) -> Result<Self, StartError> {
        let Dependencies { store, mut sandbox, service, audit_log } = dependencies;
        if service.is_some() {
            check_sharing(&config)?;
        }
        let global = Global::of(&config).map_err(StartError::Environment)?;
        cresset_engine::migrate(&store).await.map_err(StartError::Migration)?;
        let client =
            Client::with_vault(config.cloud.clone(), Some(Arc::new(InStore(store.clone()))));
        let service = match service {
            Some(cloud) => {
                let account = ServiceAccount::connect(&client, cloud, &config.identity).await;
                let account = account.map_err(StartError::ServiceAccount)?;
                if config.identity.trusts && account.session.identity().credential.is_some() {
                    return Err(StartError::NoTrustee);
                }
                Some(Arc::new(account))
            }
            None => None,
        };
        sandbox.policy = config.policy.clone().unwrap_or(sandbox.policy);
        let (issuer, mut options) = (Arc::new(Issuer::default()), config.engine.clone());
        options.roles.admin_types = service.as_ref().map(|_| config.identity.admin_roles.clone());
        let engine = Engine::new(cresset_engine::Parts {
            registry: Registry::open(store.clone(), sandbox).await?,
            store,
            options,
            delegate: service.clone().map(|account| {
                Arc::new(Trusts::new(account, config.identity.clone())) as Arc<dyn Delegate>
            }),
            gateway: Some(issuer.clone()),
            outboxes: config.notifications.outboxes(),
            observer: None,
        });

        let app = App::new(config, engine, client, service, global, audit_log);
        let server = Self { app, issuer, chores: TaskTracker::new() };
        if let Some(address) = server.app.config().guests.listen {
            server.listen_for_guests(address).await?;
        }
        Ok(server)
    }

    /// The API for local commands. It trusts whoever can reach it, so never serve it on a network.
    pub fn local_router(&self) -> Router {
        routes::for_local_commands(&self.app)
    }

    /// Serves signals and metadata at an address, and gives the one that was bound.
    pub async fn listen_for_guests(&self, address: SocketAddr) -> Result<SocketAddr, StartError> {
        let url = self.app.config().guests.url.clone();
        let bound = self.listen(address, url.clone(), routes::for_guests(&self.app)).await?;
        let listed = || guest_url::listed_at(&self.app.service_account()?.session, bound);
        self.direct_guests(url, self.own_url(bound).or_else(listed), bound);
        Ok(bound)
    }

    /// Serves the whole API at `server.listen`, and gives the address that was bound. From now on
    /// this host carries on unfinished stacks, prunes deleted ones, and delivers notifications.
    pub async fn serve(&self) -> Result<SocketAddr, StartError> {
        let Config { server, guests, .. } = self.app.config();
        let configured = guests.url.clone().or(server.public_url.clone());
        let listed = match self.app.service_account() {
            Some(account) if configured.is_none() && guests.listen.is_none() => {
                guest_url::from_catalog(&account.session, server.listen).await
            }
            _ => None,
        };
        let bound = self
            .listen(server.listen, server.public_url.clone(), routes::for_users(&self.app))
            .await?;
        if guests.listen.is_none() {
            self.direct_guests(configured, listed.or_else(|| self.own_url(bound)), bound);
        }
        self.chores.spawn(upkeep::run(self.app.clone()));
        self.chores.spawn(notify::run(self.app.clone()));
        Ok(bound)
    }

    /// The URL of a listener's address.
    pub fn url_of(&self, address: SocketAddr) -> String {
        let scheme = if self.app.config().server.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{address}")
    }

    /// Lets requests in flight finish, stops the engine at safe points, and closes the store.
    pub async fn shut_down(&self) {
        self.app.connections().close().await;
        self.app.engine().shut_down().await;
        self.chores.close();
        self.chores.wait().await;
        self.store().close().await;
    }

    async fn listen(
        &self,
        address: SocketAddr,
        public_url: Option<BaseUrl>,
        router: Router,
    ) -> Result<SocketAddr, StartError> {
        let tls = self.app.config().server.tls.as_ref().map(listen::acceptor).transpose()?;
        let failed = |cause| StartError::Listen { address, cause };
        let socket = listen::bind(address).map_err(failed)?;
        let bound = socket.local_addr().map_err(failed)?;
        let listener = Listener { socket, tls, public_url, router };
        self.chores.spawn(self.app.connections().clone().accept(listener));
        Ok(bound)
    }

    /// None for a wildcard address, which nobody can call.
    fn own_url(&self, bound: SocketAddr) -> Option<String> {
        (!bound.ip().is_unspecified()).then(|| self.url_of(bound))
    }

    /// Sets the root of the URLs that guests are given.
    fn direct_guests(
        &self,
        configured: Option<BaseUrl>,
        inferred: Option<String>,
        bound: SocketAddr,
    ) {
        let configured = configured.map(|url| GuestUrl::Configured(url.to_string()));
        let Some(url) = configured.or(inferred.map(GuestUrl::Inferred)) else {
            return tracing::warn!(
                "guests cannot call {bound}: set guests.url, or signals will fail"
            );
        };
        if let Some(account) = self.app.service_account()
            && let Err(problem) = url.for_cloud(&account.session.identity().cloud)
        {
            tracing::warn!("{problem}");
        }
        self.issuer.set_base(url);
    }

    /// How many open connections last served a project's users or guests.
    pub fn connections_of(&self, project_id: &str) -> usize {
        self.app.connections().count_of(project_id)
    }

    /// Its store.
    pub fn store(&self) -> &Store {
        self.app.store()
    }
}
