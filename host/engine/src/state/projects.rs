//! What a host remembers of each project between its requests: its quotas, and what it has stored.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cresset_store::{Batch, Store};
use parking_lot::Mutex;

use crate::budget::{Account, Load, Pool, Precedence};
use crate::caller::Tenant;
use crate::error::Result;
use crate::locks::Shared;
use crate::options::Quotas;
use crate::records::{Overrides, keys};

/// A quota that is set on another host holds here within this time.
const QUOTAS_LAST: Duration = Duration::from_secs(3);

/// A project that has asked for nothing in this time is forgotten.
const REMEMBERED: Duration = Duration::from_secs(3600);

pub(crate) struct Projects {
    defaults: Quotas,
    known: Mutex<HashMap<Tenant, Arc<Project>>>,
    accounts: Shared<Account>,
    precedence: Arc<Precedence>,
}

pub(crate) struct Project {
    pub tenant: Tenant,
    pub memory: Arc<Pool>,
    load: Arc<Load>,
    /// With when they were read from the store.
    quotas: Mutex<(Quotas, Option<Instant>)>,
    /// What it had in the store at the last count.
    pub stored: Mutex<Option<Count>>,
    /// Held during a count.
    pub counting: tokio::sync::Mutex<()>,
    /// The bytes that this host has written for it since, or has promised it.
    pub written: AtomicU64,
    /// The same for configs and deployments, by number.
    pub software_added: AtomicU64,
}

/// What a project has in the store.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Count {
    pub bytes: u64,
    pub configs: u64,
    pub deployments: u64,
    pub at: Instant,
}

impl Project {
    pub fn quotas(&self) -> Quotas {
        self.quotas.lock().0.clone()
    }

    /// Charges it for a batch that is about to be submitted.
    pub fn note_write(&self, batch: &Batch) {
        self.written.fetch_add(batch.bytes(), Relaxed);
        self.load.note_write(batch);
    }

    pub fn set_quotas(&self, quotas: Quotas) {
        self.memory.set_limit(quotas.memory_bytes);
        *self.quotas.lock() = (quotas, Some(Instant::now()));
    }
}

impl Projects {
    pub fn new(defaults: Quotas) -> Self {
        let (known, accounts, precedence) = Default::default();
        Self { defaults, known, accounts, precedence }
    }

    /// A project, with its quotas as they were last read.
    pub fn get(&self, tenant: &Tenant) -> Arc<Project> {
        let mut known = self.known.lock();
        if let Some(project) = known.get(tenant) {
            return project.clone();
        }
        let project = Arc::new(Project {
            tenant: tenant.clone(),
            memory: Arc::default(),
            load: Arc::new(Load::new(&self.precedence)),
            quotas: Mutex::new((self.defaults.clone(), None)),
            stored: Mutex::default(),
            counting: Default::default(),
            written: AtomicU64::default(),
            software_added: AtomicU64::default(),
        });
        project.memory.set_limit(self.defaults.memory_bytes);
        known.entry(tenant.clone()).or_insert(project).clone()
    }

    /// A project, with its present quotas.
    pub async fn read(&self, store: &Store, tenant: &Tenant) -> Result<Arc<Project>> {
        let project = self.get(tenant);
        let read_at = project.quotas.lock().1;
        if read_at.is_none_or(|at| at.elapsed() > QUOTAS_LAST) {
            let overrides: Option<Overrides> = store.get(&keys::quotas(tenant)).await?;
            project.set_quotas(self.defaults.with(&overrides.unwrap_or_default().quotas)?);
        }
        Ok(project)
    }

    pub fn all(&self) -> Vec<Arc<Project>> {
        self.known.lock().values().cloned().collect()
    }

    pub fn account(&self, tenant: &Tenant) -> Arc<Account> {
        self.accounts.get_or(&tenant.key(), || {
            let project = self.get(tenant);
            Account::new(&project.quotas(), &project.memory, &project.load)
        })
    }

    /// The actions of a project that are not waiting.
    pub fn running_actions(&self, tenant: &Tenant) -> usize {
        self.accounts.get(&tenant.key()).map_or(0, |account| account.running())
    }

    pub fn forget_idle(&self) {
        self.known.lock().retain(|_, project| {
            Arc::strong_count(project) > 1
                || Arc::strong_count(&project.memory) > 1
                || project.quotas.lock().1.is_some_and(|at| at.elapsed() < REMEMBERED)
        });
    }
}
