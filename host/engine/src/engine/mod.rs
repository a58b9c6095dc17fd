//! The engine's public face. Its methods are spread over this module's files by job.

mod apart;
mod authority;
mod census;
mod changes;
mod checks;
mod commands;
mod credentials;
mod custody;
mod defining;
mod drafts;
mod export;
mod generate;
mod guests;
mod holdings;
mod lists;
mod masking;
mod old_events;
mod orders;
mod outbox;
mod ownership;
mod plans;
mod plugin_logs;
mod protection;
mod quotas;
mod reads;
mod resource_actions;
mod revisions;
mod signals;
mod transit;
mod upkeep;
mod usage;
mod versions;
mod watch;

use std::sync::Arc;

use cresset_sandbox::Registry;
use cresset_store::Store;

pub use census::{check_record, unpinned};
pub use lists::tenants;
pub use outbox::Outbox;
pub use upkeep::Stalled;
pub use usage::{Load, Usage, Used};
pub use watch::Hints;

use crate::assess::watch::Watch;
use crate::budget::Account;
use crate::caller::{Caller, Tenant};
use crate::error::Result;
use crate::operation::Nested;
use crate::options::Options;
use crate::software::Software;
use crate::state::{Host, Parts, Ports};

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

impl Engine {
    /// An engine that is doing nothing yet. It must be made within a Tokio runtime, on a
    /// store that is new or has been through [`migrate`](crate::migrate).
    pub fn new(parts: Parts) -> Self {
        let host = Arc::new(Host::new(
            parts,
            Ports { children: &Nested, courier: &ownership::Post, watcher: &Watch },
        ));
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

    /// The software configs and deployments of a caller's project.
    pub fn software(&self, caller: &Caller) -> Software {
        Software::of_caller(&self.host, caller)
    }

    /// What a tenant's requests are charged to.
    pub async fn account(&self, tenant: &Tenant) -> Result<Arc<Account>> {
        self.host.projects.read(&self.host.store, tenant).await?;
        Ok(self.host.projects.account(tenant))
    }

    /// Adds the metrics of its operations and actions to a registry.
    pub fn register_metrics(&self, registry: &mut prometheus_client::registry::Registry) {
        self.host.meters.register(registry);
    }

    /// What this host is working on.
    pub fn activity(&self) -> Activity {
        let running_actions = self.loads().iter().map(|load| load.running_actions).sum();
        Activity { stacks: self.host.leases.trees.all().len(), running_actions }
    }

    /// Stops all work where it can be carried on with nothing in doubt: requests that
    /// have left are seen to their answers first. The store stays open.
    pub async fn shut_down(&self) {
        self.host.lifetime.closing.cancel();
        self.host.lifetime.at_rest.notify_waiters();
        self.host.lifetime.tasks.close();
        self.host.lifetime.tasks.wait().await;
    }
}
