//! The engine's public face. Its methods are spread over this module's files by job.

mod changes;
pub(crate) mod commands;
mod credentials;
pub(crate) mod describe;
mod export;
mod guests;
mod lists;
mod ownership;
mod quotas;
mod reads;
mod upkeep;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cresset_cloud::Session;
use cresset_sandbox::Registry;
use cresset_store::Store;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use upkeep::Stalled;

use crate::share::{Locks, Share, Shared};
use crate::state::Tree;
use crate::{Delegate, Error, Gateway, Observer, Options, Software, Tenant};

/// What an engine is made from.
pub struct Parts {
    /// Where everything is kept.
    pub store: Store,
    /// The resource types.
    pub registry: Registry,
    /// Limits and quotas.
    pub options: Options,
    /// Lets work go on without a caller. Without it, interrupted work waits for one.
    pub delegate: Option<Arc<dyn Delegate>>,
    /// Gives guests a way in. Without it, types that need one fail and say so.
    pub gateway: Option<Arc<dyn Gateway>>,
    /// For test harnesses.
    pub observer: Option<Arc<dyn Observer>>,
}

/// Creates, changes and deletes stacks. Clones share everything.
///
/// A method that begins an operation returns once that is on disk. The work goes on
/// in the background, and [`Engine::watch`] follows it.
#[derive(Clone)]
pub struct Engine {
    host: Arc<Host>,
}

/// What this host is working on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Activity {
    /// Root stacks.
    pub stacks: usize,
    /// Actions that are not waiting.
    pub running_actions: usize,
}

/// What all work in this process shares.
pub(crate) struct Host {
    pub store: Store,
    pub registry: Registry,
    pub options: Options,
    pub delegate: Option<Arc<dyn Delegate>>,
    pub gateway: Option<Arc<dyn Gateway>>,
    pub observer: Option<Arc<dyn Observer>>,

    /// The root stacks whose leases this host holds.
    trees: Shared<Tree>,
    /// Held while a root stack's lease is being taken, or a tenant's quota counted.
    admissions: Locks,
    /// Without a delegate, each tenant's latest session, for work that a guest causes.
    sessions: Mutex<HashMap<Tenant, Session>>,
    pub shares: Shared<Share>,
    /// Plugins' locks on cloud objects.
    pub objects: Locks,
    pub waiting_instances: Semaphore,

    /// Why work on a root stack stopped, until it is carried on.
    pub interruptions: Mutex<HashMap<String, Error>>,
    /// Woken when a root stack's operation ends, or all work on it does.
    pub settled: Notify,
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
    pub crashed: AtomicBool,
}

impl Host {
    pub fn share_of(&self, tenant: &Tenant) -> Arc<Share> {
        self.shares.get_or(&tenant.key(), || Share::new(&self.options.quotas))
    }

    pub fn interruption(&self, root_id: &str) -> Option<Error> {
        self.interruptions.lock().get(root_id).cloned()
    }

    /// Stops as a killed process would.
    pub fn crash(&self) {
        self.crashed.store(true, Ordering::SeqCst);
        self.closing.cancel();
        self.settled.notify_waiters();
    }
}

impl Engine {
    /// An engine that is doing nothing yet. It must be made within a Tokio runtime.
    pub fn new(parts: Parts) -> Self {
        let Parts { store, registry, options, delegate, gateway, observer } = parts;
        let host = Arc::new(Host {
            waiting_instances: Semaphore::new(
                options.waiting_instances.min(Semaphore::MAX_PERMITS),
            ),
            store,
            registry,
            options,
            delegate,
            gateway,
            observer,
            trees: Shared::default(),
            admissions: Locks::default(),
            sessions: Mutex::default(),
            shares: Shared::default(),
            objects: Locks::default(),
            interruptions: Mutex::default(),
            settled: Notify::new(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            crashed: AtomicBool::new(false),
        });
        ownership::answer_mail(&host);
        Self { host }
    }

    /// Where everything is kept.
    pub fn store(&self) -> &Store {
        &self.host.store
    }

    /// The resource types.
    pub fn registry(&self) -> &Registry {
        &self.host.registry
    }

    /// Its limits and quotas.
    pub fn options(&self) -> &Options {
        &self.host.options
    }

    /// A tenant's software configs and deployments.
    pub fn software(&self, tenant: &Tenant) -> Software {
        Software::of_tenant(&self.host, tenant)
    }

    /// What this host is working on.
    pub fn activity(&self) -> Activity {
        let running_actions = self.host.shares.all().iter().map(|share| share.running()).sum();
        Activity { stacks: self.host.trees.all().len(), running_actions }
    }

    /// Stops all work where it can be carried on with nothing in doubt: requests that
    /// have left are seen to their answers first. The store stays open.
    pub async fn shut_down(&self) {
        self.host.closing.cancel();
        self.host.settled.notify_waiters();
        self.host.tasks.close();
        self.host.tasks.wait().await;
    }
}
