//! Which cloud a command works on: the one that the credentials name, or the simulator.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow};
use cresset_cloud::CloudConfig;
use cresset_sim::{ANY_PORT, Account, Running, SERVICE, Sim};
use tokio::sync::OnceCell;

use crate::{output, prompt};

/// The flags that choose a cloud.
#[derive(Clone)]
pub struct Choice {
    pub os_cloud: Option<String>,
    pub simulate: bool,
}

/// What a [`Choice`] comes to.
pub enum Target {
    Real(Box<CloudConfig>),
    /// The simulator was asked for.
    Simulator,
    /// Nothing was asked for. The simulator stands in, unless the home holds a real cloud's stack.
    Fallback,
}

impl Choice {
    /// None if no cloud is named, and no login is set.
    pub fn credentials(&self) -> Result<Option<CloudConfig>, cresset_cloud::Error> {
        CloudConfig::discover_asking(self.os_cloud.as_deref(), &prompt::password)
    }

    /// A deploy job that has lost its credentials must fail, and not succeed on the simulator. So
    /// any sign that a real cloud is meant rules the fallback out.
    pub fn target(&self, home: &Path) -> Result<Target> {
        if self.simulate {
            return Ok(Target::Simulator);
        }
        if let Some(config) = self.credentials().map_err(refusal)? {
            return Ok(Target::Real(Box::new(config)));
        }
        let empty_flag = self.os_cloud.as_ref().map(|_| "--os-cloud is empty".to_owned());
        if let Some(sign) = empty_flag.or_else(CloudConfig::sign_of_settings) {
            return Err(refusal(format_args!("no credentials are set, though {sign}")));
        }
        if !prompt::is_possible() && !simulator_folder(home).exists() {
            return Err(refusal("no credentials are set"));
        }
        Ok(Target::Fallback)
    }
}

/// The error for a command that has no cloud to work on, with both ways on.
pub fn refusal(cause: impl Display) -> anyhow::Error {
    anyhow!(
        "{cause}\nGive a real cloud's credentials with --os-cloud, OS_CLOUD or the OS_* variables, \
         or pass --simulate to use the simulated cloud."
    )
}

pub fn announce_simulator(config: &cresset_api::Config) {
    match Vec::from_iter(config.cloud.endpoints.keys().map(String::as_str)).join(", ").as_str() {
        "" => output::note("Using the simulated cloud, so nothing real is changed."),
        names => output::note(format!(
            "Using the simulated cloud. These endpoints are real all the same: {names}."
        )),
    }
}

/// Where a home keeps its simulated cloud.
pub fn simulator_folder(home: &Path) -> PathBuf {
    home.join("sim")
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
            .get_or_try_init(|| start(simulator_folder(home)))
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
