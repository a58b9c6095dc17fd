//! The cloud, the types, the budget and the caches that one request's work runs with.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cresset_cloud::{Place, Session};
use cresset_contract::{Answer, Fault};
use cresset_sandbox::{Catalog, Registry, Versions};
use cresset_template::Meter;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::Host;
use crate::budget::{Account, Charge, step_aside};
use crate::caller::Tenant;
use crate::error::{Error, Result};
use crate::records::StackRecord;
use crate::text::digest;

/// An evaluation of more steps leaves the threads that all projects share.
const STEPS_IN_PLACE: u64 = 10_000;

/// An operation evaluates each resource several times, and may roll a group.
const OPERATION_IN_REQUESTS: u64 = 10;

/// A session, the types as they were when the request came, and its look-ups.
pub(crate) struct Services {
    session: Option<Session>,
    /// What a new definition is compiled with.
    pub catalog: Arc<Catalog>,
    registry: Registry,
    pub account: Arc<Account>,
    /// When the request came. None in an operation, for which no client is waiting.
    asked_at: Option<Instant>,
    meter: Arc<Meter>,
    /// The first time that the work ran out of steps or memory. Some failures are passed over, as
    /// when a plugin cannot say what an update would do. This one must end the work.
    overrun: Arc<Mutex<Option<Error>>>,
    answers: Mutex<HashMap<String, Arc<OnceCell<Value>>>>,
    /// For the other regions and clouds that resources name, by the digest of each place.
    elsewhere: Mutex<HashMap<String, Arc<OnceCell<Session>>>>,
}

impl Services {
    pub fn new(host: &Host, tenant: &Tenant, session: Option<Session>) -> Arc<Self> {
        Self::asked_at(Some(Instant::now()), host, tenant, session)
    }

    fn asked_at(
        asked_at: Option<Instant>,
        host: &Host,
        tenant: &Tenant,
        session: Option<Session>,
    ) -> Arc<Self> {
        Arc::new(Self {
            session,
            catalog: host.registry.catalog(&tenant.project_id),
            registry: host.registry.clone(),
            account: host.projects.account(tenant),
            asked_at,
            meter: Arc::new(Meter::new(host.options.limits.max_steps)),
            overrun: Arc::default(),
            answers: Mutex::default(),
            elsewhere: Mutex::default(),
        })
    }

    /// The same, for an operation.
    pub fn for_operation(host: &Host, tenant: &Tenant, session: Option<Session>) -> Arc<Self> {
        let services = Self::asked_at(None, host, tenant, session);
        services.begin_operation(host);
        services
    }

    /// How long the client has been waiting, if there is one.
    pub fn waited(&self) -> Option<Duration> {
        self.asked_at.map(|at| at.elapsed())
    }

    /// Gives them an operation's whole budget.
    pub fn begin_operation(&self, host: &Host) {
        self.meter.restart(host.options.limits.max_steps.saturating_mul(OPERATION_IN_REQUESTS));
        *self.overrun.lock() = None;
    }

    /// The same budget, and no way to the cloud.
    pub fn without_cloud(&self) -> Arc<Self> {
        Arc::new(Self {
            session: None,
            catalog: self.catalog.clone(),
            registry: self.registry.clone(),
            account: self.account.clone(),
            asked_at: self.asked_at,
            meter: self.meter.clone(),
            overrun: self.overrun.clone(),
            answers: Mutex::default(),
            elsewhere: Mutex::default(),
        })
    }

    /// The types of a stack that keeps these versions.
    pub fn catalog_of(&self, stack: &StackRecord, versions: &Versions) -> Arc<Catalog> {
        if versions.is_empty() || (versions == self.catalog.versions() && !stack.is_emptied()) {
            return self.catalog.clone();
        }
        self.registry.catalog_keeping(&stack.tenant.project_id, versions, stack.is_emptied())
    }

    /// Fails if the work has run out of anything.
    pub fn check_budget(&self) -> Result<()> {
        self.overrun.lock().clone().map_or(Ok(()), Err)
    }

    /// Unlike a lack of memory, that will be the same at the next try.
    pub fn has_run_out_of_steps(&self) -> bool {
        self.meter.is_spent()
    }

    /// Passes on what came of asking for some of the budget.
    pub fn paid<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(error @ Error::OverLimit(_)) = &result {
            self.overrun.lock().get_or_insert_with(|| error.clone());
        }
        result
    }

    /// Adds to a charge for memory.
    pub fn grow(&self, charge: &mut Charge, bytes: usize) -> Result<()> {
        self.paid(charge.grow(bytes))
    }

    /// The result of some work on templates, if it is quickly done.
    pub fn try_briefly<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        self.meter.run_within(STEPS_IN_PLACE, work)
    }

    /// Does work on templates that the limits on one value keep short. It may be begun twice.
    pub async fn meter<T>(&self, work: impl Fn() -> T) -> Result<T> {
        if let Some(value) = self.try_briefly(&work) {
            return Ok(value);
        }
        step_aside().await;
        self.paid(self.meter.run(work).map_err(|over| Error::OverLimit(over.to_string())))
    }

    /// Does work on templates that may be long.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.paid(self.account.compute(&self.meter, work).await)
    }

    pub fn session(&self) -> Result<&Session, Fault> {
        let none = || Fault::new(Fault::UNAVAILABLE, "no cloud is available here");
        self.session.as_ref().ok_or_else(none)
    }

    /// The session for a place. Each is logged in to once.
    pub async fn session_at(&self, place: &Place) -> Result<Session, Fault> {
        let home = self.session()?;
        if home.is_at(place) {
            return Ok(home.clone());
        }
        let session = self.elsewhere.lock().entry(digest(place)).or_default().clone();
        session.get_or_try_init(|| home.go_to(place)).await.cloned()
    }

    /// Asks once for the whole operation, so that a hundred servers look their
    /// image up once. Only a success is kept: what is missing may yet be made.
    pub async fn remember(&self, key: String, ask: impl Future<Output = Answer>) -> Answer {
        let answer = self.answers.lock().entry(key).or_default().clone();
        answer.get_or_try_init(|| ask).await.cloned()
    }
}
