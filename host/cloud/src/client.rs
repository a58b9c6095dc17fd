//! What all sessions of a process share.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::{Origin, Url};

use crate::discovery::Descriptions;
use crate::keystone::Keystone;
use crate::renewal::Renewal;
use crate::transport::Transport;
use crate::wait::Pollers;
use crate::{CloudConfig, Error, Options, Session};

/// Connection pools, limits, named endpoints and pollers. Cheap to clone.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub options: Options,
    pub transport: Transport,
    pub pollers: Pollers,
    pub descriptions: Descriptions,
    gates: Mutex<HashMap<GateKey, Arc<Semaphore>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct GateKey {
    service: String,
    origin: Origin,
    /// None for the gate that all projects pass.
    project_id: Option<String>,
}

impl Client {
    /// A client. It touches no file or network until it is used.
    pub fn new(options: Options) -> Self {
        Self(Arc::new(Shared {
            transport: Transport::new(&options),
            pollers: Pollers::default(),
            descriptions: Descriptions::default(),
            gates: Mutex::default(),
            options,
        }))
    }

    /// Its settings.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// Logs in. A refusal or an unreachable Keystone is reported at once.
    pub async fn connect(&self, config: &CloudConfig) -> Result<Session, Error> {
        let keystone = Keystone::new(self, config)?;
        let renewal = Renewal::log_in(keystone.clone()).await?;
        Session::new(keystone, renewal)
    }

    /// Waits for a free place among the requests to a service. A project first
    /// passes a gate of its own, so that it never queues more than one gateful
    /// ahead of another project.
    pub(crate) async fn admit(
        &self,
        service: &str,
        url: &Url,
        project_id: &str,
    ) -> [Option<OwnedSemaphorePermit>; 2] {
        let gate = |project_id| {
            let options = self.options();
            let limit = options.service_concurrency.get(service);
            let limit = *limit.unwrap_or(&options.max_concurrent_requests);
            let new = || Arc::new(Semaphore::new(limit.clamp(1, Semaphore::MAX_PERMITS)));
            let key = GateKey { service: service.to_owned(), origin: url.origin(), project_id };
            self.0.gates.lock().entry(key).or_insert_with(new).clone()
        };
        // Acquiring fails only on a closed semaphore, and these are never closed.
        let own = gate(Some(project_id.to_owned())).acquire_owned().await.ok();
        [own, gate(None).acquire_owned().await.ok()]
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("options", self.options()).finish_non_exhaustive()
    }
}
