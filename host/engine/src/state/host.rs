//! What all work in this process shares.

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

use super::contents::Shelf;
use super::projects::Projects;
use super::{Ports, Tree};
use crate::caller::{Delegate, Gateway, Tenant};
use crate::error::Error;
use crate::ids::StackId;
use crate::locks::{Locks, Shared};
use crate::meters::Meters;
use crate::observer::Observer;
use crate::options::Options;

/// The store's topic that tells of new notices in the outboxes.
pub(crate) const NOTICES: &str = "notices";

/// The store's topic that tells of a new status of any root stack.
pub(crate) const ALL_PROJECTS: &str = "stacks";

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
    /// The names of the [outboxes](crate::Outbox) that get a notice of each start and end of an operation.
    pub outboxes: Vec<&'static str>,
    /// For test harnesses.
    pub observer: Option<Arc<dyn Observer>>,
}

/// The engine's parts, and what it keeps in memory.
pub(crate) struct Host {
    pub store: Store,
    pub registry: Registry,
    pub options: Options,
    pub delegate: Option<Arc<dyn Delegate>>,
    pub gateway: Option<Arc<dyn Gateway>>,
    pub observer: Option<Arc<dyn Observer>>,
    pub outboxes: Vec<&'static str>,
    pub meters: Meters,
    pub ports: Ports,
    pub leases: Leases,
    pub projects: Projects,
    pub shelf: Shelf,
    pub capacity: Capacity,
    pub lifetime: Lifetime,
}

/// The root stacks that this host works on. Only the public face takes one up.
#[derive(Default)]
pub(crate) struct Leases {
    pub trees: Shared<Tree>,
    /// Held while a root stack's lease is being taken, or a tenant's quota counted.
    pub admissions: Locks,
    /// Each tenant's latest session of a local command that was no reader's. It does the work of
    /// the stacks that have no delegation.
    pub local_sessions: Mutex<HashMap<Tenant, Session>>,
    /// The same for the API's users. It only passes deployments on to the servers of stacks
    /// whose own delegations have lapsed.
    pub user_sessions: Mutex<HashMap<Tenant, Session>>,
    /// Why work on a root stack stopped, until it is carried on.
    pub interruptions: Mutex<HashMap<StackId, Error>>,
}

/// What tasks compete for.
pub(crate) struct Capacity {
    /// Plugins' locks on cloud objects, and those on software configs and deployments.
    pub objects: Locks,
    pub waiting_instances: Semaphore,
}

/// How work in the background is followed and stopped.
#[derive(Default)]
pub(crate) struct Lifetime {
    /// Woken when a root stack's operation ends, or all work on it does.
    pub at_rest: Notify,
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
    pub crashed: AtomicBool,
}

impl Host {
    pub fn new(parts: Parts, ports: Ports) -> Self {
        let Parts { store, registry, options, delegate, gateway, outboxes, observer } = parts;
        let capacity = Capacity {
            objects: Locks::default(),
            waiting_instances: Semaphore::new(
                options.waiting_instances.min(Semaphore::MAX_PERMITS),
            ),
        };
        let (leases, lifetime) = Default::default();
        Self {
            projects: Projects::new(options.quotas.clone()),
            shelf: Shelf::default(),
            store,
            registry,
            options,
            delegate,
            gateway,
            observer,
            outboxes,
            meters: Meters::default(),
            ports,
            leases,
            capacity,
            lifetime,
        }
    }

    pub fn interruption(&self, root_id: &StackId) -> Option<Error> {
        self.leases.interruptions.lock().get(root_id).cloned()
    }

    /// Stops as a killed process would.
    pub fn crash(&self) {
        self.lifetime.crashed.store(true, Ordering::SeqCst);
        self.lifetime.closing.cancel();
        self.lifetime.at_rest.notify_waiters();
    }
}
