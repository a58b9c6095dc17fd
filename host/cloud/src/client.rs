//! What all sessions of a process share.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use url::{Origin, Url};

use crate::discovery::Descriptions;
use crate::endpoints::Tokens;
use crate::keystone::Keystone;
use crate::meters::Meters;
use crate::renewal::Renewal;
use crate::transport::Transport;
use crate::wait::Pollers;
use crate::{CloudConfig, Error, Options, Session, Slots, Vault};

/// Connection pools, limits, named endpoints and pollers. Cheap to clone.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub options: Options,
    pub transport: Transport,
    pub pollers: Pollers,
    pub descriptions: Descriptions,
    pub vault: Option<Arc<dyn Vault>>,
    pub tokens: Tokens,
    pub meters: Meters,
    /// By the service's name, and where it is.
    slots: Mutex<HashMap<(String, Origin), Slots>>,
}

impl Client {
    /// A client. It touches no file or network until it is used.
    pub fn new(options: Options) -> Self {
        Self::with_vault(options, None)
    }

    /// A client that signs each project's requests to named endpoints with that project's credentials.
    pub fn with_vault(options: Options, vault: Option<Arc<dyn Vault>>) -> Self {
        Self(Arc::new(Shared {
            vault,
            tokens: Tokens::default(),
            meters: Meters::default(),
            transport: Transport::new(&options),
            pollers: Pollers::default(),
            descriptions: Descriptions::default(),
            slots: Mutex::default(),
            options,
        }))
    }

    /// Its settings.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// Adds the metrics of its requests to a registry.
    pub fn register_metrics(&self, registry: &mut Registry) {
        self.0.meters.register(registry);
    }

    /// An HTTP client for a URL of no cloud. It adds no token, and follows no redirect.
    pub fn bare(&self, url: &url::Url) -> Result<reqwest::Client, Error> {
        self.0.transport.pool(url, &crate::Tls::default(), None)
    }

    /// Logs in. A refusal or an unreachable Keystone is reported at once.
    pub async fn connect(&self, config: &CloudConfig) -> Result<Session, Error> {
        let keystone = Keystone::new(self, config)?;
        let renewal = Renewal::log_in(keystone.clone()).await?;
        Session::new(keystone, renewal)
    }

    /// How many requests a project has in flight to each service, of those that it has any to.
    pub fn slots_held_by(&self, project_id: &str) -> BTreeMap<String, usize> {
        let mut held = BTreeMap::new();
        for ((service, _), slots) in self.0.slots.lock().iter() {
            if let count @ 1.. = slots.held_by(project_id) {
                *held.entry(service.clone()).or_default() += count;
            }
        }
        held
    }

    /// The slots that all projects share at a service.
    pub(crate) fn slots(&self, service: &str, url: &Url) -> Slots {
        let key = (service.to_owned(), url.origin());
        self.0.slots.lock().entry(key).or_insert_with(|| self.options().slots(service)).clone()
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
