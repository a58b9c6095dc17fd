//! A host on a simulated cloud, both of which can be forked.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use cresset_cloud::{Client, CloudConfig, Session};
use cresset_sim::{ADMIN, ANY_PORT, Account, DEMO, Running, Sim};
use cresset_store::MemoryDisk;

use super::host::Host;

/// The cloud that every world starts from.
pub static SEED: LazyLock<Sim> = LazyLock::new(Sim::in_memory);

/// How long things take, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// Each change of state in the cloud.
    pub transition: u64,
    /// What the host gives a request in doubt to land.
    pub grace: u64,
    pub request_timeout: u64,
}

impl Pace {
    pub const INSTANT: Self = Self { transition: 0, grace: 0, request_timeout: 120_000 };
    /// A plugin that looks after a lost reply finds the change under way.
    pub const SLOW: Self = Self { transition: 250, ..Self::INSTANT };
}

/// A world at rest, from which any number of others can start.
pub struct Checkpoint {
    pub sim: Sim,
    disk: MemoryDisk,
    stack_id: Option<String>,
    /// Whose the stack is.
    pub account: Account,
}

impl Checkpoint {
    /// A seeded cloud, and no stack.
    pub fn fresh() -> Self {
        Self { sim: SEED.clone(), disk: MemoryDisk::new(), stack_id: None, account: DEMO }
    }
}

pub struct World {
    pub sim: Sim,
    host: Host,
    listener: Running,
    account: Account,
}

impl World {
    pub async fn start(from: &Checkpoint, pace: Pace) -> Result<Self> {
        let sim = from.sim.fork()?;
        sim.configure(|settings| settings.transition_ms = pace.transition)?;
        let listener = sim.serve(ANY_PORT).await?;
        let Account { user, password, project, .. } = from.account;
        let login = CloudConfig::password(listener.auth_url(), user, password, project);
        let client = Client::new(cresset_cloud::Options {
            request_timeout: Duration::from_millis(pace.request_timeout),
            min_poll_interval: Duration::from_millis((pace.transition / 3).max(1)),
            retry_delay: Duration::from_millis(1),
            ..Default::default()
        });
        let config = CloudConfig { identity: Some(sim.identity().to_owned()), ..login };
        let session = client.connect(&config).await?;
        let mut host = Host::start(session, from.disk.fork(), pace.grace);
        host.stack_id.clone_from(&from.stack_id);
        Ok(Self { sim, host, listener, account: from.account })
    }

    /// Signs in as the cloud's administrator.
    pub async fn administrator(&self) -> Result<Session> {
        let url = self.listener.auth_url();
        let login = CloudConfig::password(url, ADMIN.user, ADMIN.password, ADMIN.project);
        Ok(Client::new(cresset_cloud::Options::default()).connect(&login).await?)
    }

    pub fn checkpoint(&self) -> Result<Checkpoint> {
        let (sim, disk) = (self.sim.fork()?, self.disk.fork());
        Ok(Checkpoint { sim, disk, stack_id: self.stack_id.clone(), account: self.account })
    }
}

impl Deref for World {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Host {
        &mut self.host
    }
}
