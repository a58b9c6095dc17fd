//! A simulated OpenStack, spoken to over HTTP like a real one.
//!
//! One port serves Keystone, Nova, Neutron, Cinder, Glance, Swift, Zaqar, Octavia, Designate, Aodh, Barbican and Manila.
//! Each request is one transaction on the shared state. Work that takes time is a stored timer, which the first
//! request after it is due carries out, so nothing runs in the background.

mod accounts;
mod cinder;
mod control;
mod dispatch;
mod faults;
mod glance;
mod ids;
mod inventory;
mod keystone;
mod neutron;
mod nova;
mod plain;
mod seed;
mod serve;
mod settings;
mod state;
mod swift;
mod time;
mod timers;
mod traffic;
mod wire;
mod zaqar;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use parking_lot::Mutex;

pub use accounts::{ACCOUNTS, ADMIN, ALT, Account, DEMO, DOMAIN, READER, REGION, SERVICE};
pub use faults::{Effect, Fault};
pub use inventory::{Inventory, Item};
pub use plain::aodh::Notification;
pub use plain::{Row, collections};
pub use seed::Addition;
pub use serve::Running;
pub use settings::{Release, Settings};
pub use traffic::{Logged, Traffic};

use state::{Db, State};

/// A free port on loopback.
pub const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

const IDENTITY_PREFIX: &str = "simulator:";

/// What can go wrong with the simulator itself.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Its state cannot be read or written.
    #[error("cannot use the simulated cloud's state in {}", path.display())]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// Its log is not as it was written.
    #[error("cannot read {}: {problem}; remove it to start a new simulated cloud", path.display())]
    Damaged {
        /// The log.
        path: PathBuf,
        /// What is wrong.
        problem: String,
    },
    /// One record of its state makes no sense.
    #[error("the simulated cloud's state has a bad record in {0}")]
    Record(String),
    /// Its port cannot be opened.
    #[error("the simulated cloud cannot listen on {addr}")]
    Listen {
        /// The address.
        addr: SocketAddr,
        /// The cause.
        source: io::Error,
    },
    /// It was asked for something that it does not do.
    #[error("{0}")]
    Refused(String),
}

/// A simulated cloud. Clones are the same cloud.
#[derive(Clone)]
pub struct Sim(Arc<Shared>);

struct Shared {
    identity: String,
    state: Mutex<State>,
    /// Requests wait here, so that they do not each hold a thread while they wait for `state`.
    queue: tokio::sync::Mutex<()>,
    endpoints: Mutex<BTreeMap<String, String>>,
    chooser: Mutex<faults::Chooser>,
    recorder: Mutex<traffic::Recorder>,
}

impl Sim {
    /// Opens the cloud kept in `dir`, or makes it. Any number of processes may have it open.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(State::open(dir.as_ref())?)
    }

    /// A fresh cloud that is kept nowhere.
    pub fn in_memory() -> Self {
        Self::new(State::in_memory()).expect("seeding in memory depends on no input")
    }

    /// A cloud in memory that starts as this one is now, with the same identity.
    pub fn fork(&self) -> Result<Self, Error> {
        Self::new(self.0.state.lock().fork())
    }

    fn new(mut state: State) -> Result<Self, Error> {
        let id = state.transact(seed::ensure)??;
        Ok(Self(Arc::new(Shared {
            identity: format!("{IDENTITY_PREFIX}{id}"),
            state: Mutex::new(state),
            queue: tokio::sync::Mutex::default(),
            endpoints: Mutex::default(),
            chooser: Mutex::default(),
            recorder: Mutex::default(),
        })))
    }

    /// Starts to listen on a loopback address.
    pub async fn serve(&self, addr: SocketAddr) -> Result<Running, Error> {
        Running::start(self.clone(), addr)
    }

    /// A name for this cloud that does not depend on its port.
    pub fn identity(&self) -> &str {
        &self.0.identity
    }

    /// Whether a cloud's name is the [`identity`](Self::identity) of some simulator.
    pub fn is_identity(name: &str) -> bool {
        name.starts_with(IDENTITY_PREFIX)
    }

    /// Adds a service to the catalog that this process gives out. `{project_id}` in the URL
    /// stands for the token's project.
    /// A type such as `orchestration@RegionTwo` puts it in another region.
    pub fn set_endpoint(&self, service_type: &str, url: &str) {
        self.0.endpoints.lock().insert(service_type.into(), url.into());
    }

    /// Adds something for templates to refer to, unless one of that name is there. Returns its id.
    pub fn add(&self, what: Addition, name: &str) -> Result<String, Error> {
        self.transact(|db| db.attempt(|db| seed::add(db, what, name)))?
    }

    /// Puts the alarm with this id, or the one whose name holds this text, in a state: `alarm`, `ok`
    /// or `insufficient data`. Gives the requests that Aodh would then send.
    pub fn set_off(&self, alarm: &str, state: &str) -> Result<Vec<Notification>, Error> {
        self.transact(|db| plain::aodh::set_off(db, alarm, state))?
    }

    /// Everything that the cloud holds, in all projects.
    pub fn inventory(&self) -> Result<Inventory, Error> {
        self.transact(|db| Inventory::of_cloud(db))
    }

    /// The present settings.
    pub fn settings(&self) -> Result<Settings, Error> {
        self.transact(|db| Settings::of(db))
    }

    /// Changes the settings, for every process that serves this cloud.
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) -> Result<(), Error> {
        self.transact(|db| {
            let mut settings = Settings::of(db);
            change(&mut settings);
            db.put(settings);
        })
    }

    /// Arms a fault, for every process that serves this cloud.
    pub fn inject(&self, fault: Fault) -> Result<(), Error> {
        self.transact(|db| faults::arm(db, fault))?
    }

    /// The faults that have not been used up.
    pub fn faults(&self) -> Result<Vec<Fault>, Error> {
        self.transact(|db| faults::armed(db))
    }

    /// Disarms all faults.
    pub fn clear_faults(&self) -> Result<(), Error> {
        self.transact(faults::clear)
    }

    /// The last 100,000 requests that this process was sent, in the order of their arrival.
    pub fn requests(&self) -> Vec<Logged> {
        self.0.recorder.lock().log.iter().cloned().collect()
    }

    /// Counts of the requests that this process was sent.
    pub fn traffic(&self) -> Traffic {
        self.0.recorder.lock().traffic.clone()
    }

    /// Empties the request log, and zeroes the counts.
    pub fn clear_requests(&self) {
        self.0.recorder.lock().clear();
    }

    fn transact<T>(&self, work: impl FnOnce(&mut Db) -> T) -> Result<T, Error> {
        self.0.state.lock().transact(|db| {
            timers::run_due(db);
            work(db)
        })
    }
}

impl fmt::Debug for Sim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sim").field(&self.identity()).finish()
    }
}
