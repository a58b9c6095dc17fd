//! Which cloud a command works on: the one that the credentials name, or else the simulator.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use cresset_cloud::CloudConfig;
use cresset_sim::{ANY_PORT, Account, Running, SERVICE, Sim};
use tokio::sync::OnceCell;

use crate::output;

/// The value of `--os-cloud`.
#[derive(Clone)]
pub struct Choice(pub Option<String>);

impl Choice {
    /// None if there are no credentials at all.
    pub fn discover(&self) -> Result<Option<CloudConfig>> {
        Ok(CloudConfig::discover(self.0.as_deref())?)
    }
}

pub fn announce_simulator() {
    output::note(
        "Using the simulated cloud, because no credentials are set (--os-cloud, OS_CLOUD or OS_*).",
    );
}

/// The simulated cloud of a home, served on a free loopback port.
pub struct Simulator {
    pub sim: Sim,
    pub running: Running,
}

impl Simulator {
    /// The port differs from one command to the next, so the cloud is known by its state.
    pub fn config(&self, account: &Account) -> CloudConfig {
        let config = CloudConfig::password(
            self.running.auth_url(),
            account.user,
            account.password,
            account.project,
        );
        CloudConfig { identity: Some(self.sim.identity().to_owned()), ..config }
    }
}

/// Starts a home's simulator when it is first needed, and keeps it running.
#[derive(Clone, Default)]
pub struct LazySimulator(Arc<OnceCell<Arc<Simulator>>>);

impl LazySimulator {
    pub async fn get(&self, home: &Path) -> Result<Arc<Simulator>> {
        let start = async |dir: PathBuf| {
            let sim = Sim::open(&dir)?;
            anyhow::Ok(Arc::new(Simulator { running: sim.serve(ANY_PORT).await?, sim }))
        };
        self.0
            .get_or_try_init(|| start(home.join("sim")))
            .await
            .cloned()
            .context("cannot start the simulated cloud")
    }
}

/// A cloud, and the credentials with which a server works on it.
#[derive(Clone)]
pub struct Cloud {
    pub config: CloudConfig,
    /// Set if the cloud is the one in this process.
    pub simulator: Option<Arc<Simulator>>,
}

impl From<Arc<Simulator>> for Cloud {
    fn from(simulator: Arc<Simulator>) -> Self {
        Self { config: simulator.config(&SERVICE), simulator: Some(simulator) }
    }
}
