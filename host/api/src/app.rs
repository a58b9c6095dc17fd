//! What every handler shares: the engine, the configuration, and the limits on callers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cresset_cloud::Client;
use cresset_engine::Engine;
use cresset_sandbox::Registry;
use cresset_store::Store;

use crate::accounts::{LocalSessions, ServiceAccount};
use crate::config::Config;
use crate::global::Global;
use crate::listen::Connections;
use crate::metrics::Requests;
use crate::queues::Queues;
use crate::rate::RateLimit;
use crate::watches::Watches;

/// The state of the routers. Cheap to clone.
#[derive(Clone)]
pub(crate) struct App(Arc<Shared>);

struct Shared {
    config: Config,
    engine: Engine,
    service: Option<Arc<ServiceAccount>>,
    cloud: Client,
    global: Global,
    audit_log: PathBuf,
    local_sessions: LocalSessions,
    connections: Connections,
    requests: Requests,
    queues: Queues,
    guest_queues: Queues,
    open_requests: Queues,
    watches: Watches,
    project_rate: RateLimit,
    guest_rate: RateLimit,
    project_guest_rate: RateLimit,
}

impl App {
    pub fn new(
        config: Config,
        engine: Engine,
        client: Client,
        service: Option<Arc<ServiceAccount>>,
        global: Global,
        audit_log: PathBuf,
    ) -> Self {
        let Config { server, guests, .. } = &config;
        Self(Arc::new(Shared {
            engine,
            service,
            cloud: client.clone(),
            global,
            audit_log,
            local_sessions: LocalSessions::new(client),
            connections: Connections::new(server),
            requests: Requests::default(),
            queues: Queues::new(server.requests_at_once),
            guest_queues: Queues::new(server.requests_at_once),
            open_requests: Queues::new(server.max_open_requests.max(server.requests_at_once)),
            watches: Watches::new(),
            project_rate: RateLimit::new(server.requests_per_second, server.request_burst),
            guest_rate: RateLimit::new(guests.requests_per_second, guests.request_burst),
            project_guest_rate: RateLimit::new(
                guests.project_requests_per_second,
                guests.project_request_burst,
            ),
            config,
        }))
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn store(&self) -> &Store {
        self.0.engine.store()
    }

    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub fn registry(&self) -> &Registry {
        self.0.engine.registry()
    }

    pub fn service_account(&self) -> Option<&ServiceAccount> {
        self.0.service.as_deref()
    }

    pub fn cloud(&self) -> &Client {
        &self.0.cloud
    }

    pub fn global(&self) -> &Global {
        &self.0.global
    }

    pub fn audit_log(&self) -> &Path {
        &self.0.audit_log
    }

    pub fn local_sessions(&self) -> &LocalSessions {
        &self.0.local_sessions
    }

    pub fn connections(&self) -> &Connections {
        &self.0.connections
    }

    pub fn requests(&self) -> &Requests {
        &self.0.requests
    }

    pub fn queues(&self) -> &Queues {
        &self.0.queues
    }

    pub fn guest_queues(&self) -> &Queues {
        &self.0.guest_queues
    }

    pub fn open_requests(&self) -> &Queues {
        &self.0.open_requests
    }

    pub fn watches(&self) -> &Watches {
        &self.0.watches
    }

    pub fn project_rate(&self) -> &RateLimit {
        &self.0.project_rate
    }

    pub fn guest_rate(&self) -> &RateLimit {
        &self.0.guest_rate
    }

    pub fn project_guest_rate(&self) -> &RateLimit {
        &self.0.project_guest_rate
    }
}
