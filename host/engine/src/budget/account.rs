//! One project's part of the host.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cresset_sandbox::MemoryBudget;
use cresset_template::Meter;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::memory::{Charge, Pool, Tab};
use super::pace::{Lane, step_aside};
use super::precedence::Load;
use super::slots::{Slot, Slots};
use crate::error::{Error, Result};
use crate::options::Quotas;

/// What one project has of this host. It lasts for as long as any of the project's work does.
pub struct Account {
    pub(crate) plugin_memory: MemoryBudget,
    pub(crate) vetted: Vetted,
    /// For what a request or a task holds while it runs.
    passing: Arc<Tab>,
    slots: Slots,
    lane: Lane,
}

impl Account {
    pub(crate) fn new(quotas: &Quotas, memory: &Arc<Pool>, load: &Arc<Load>) -> Self {
        Self {
            plugin_memory: MemoryBudget::new(quotas.plugin_memory_bytes),
            vetted: Vetted::default(),
            passing: Tab::open(memory),
            slots: Slots::new(quotas.running_actions),
            lane: Lane::new(load.clone()),
        }
    }

    /// Charges the project for memory, unless that takes it past its quota.
    pub fn charge(&self, bytes: usize) -> Result<Charge> {
        let mut charge = self.no_charge();
        charge.grow(bytes).map(|()| charge)
    }

    /// A charge that can grow.
    pub fn no_charge(&self) -> Charge {
        self.passing.no_charge()
    }

    /// Runs the project's work. What computes for long leaves the threads that all projects share.
    pub fn pace<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        self.lane.pace(work)
    }

    /// Runs a long computation within a budget of steps. It stops soon after the result of this
    /// call is dropped, as it is when a client leaves.
    pub async fn compute<T: Send + 'static>(
        &self,
        meter: &Arc<Meter>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (meter, interest) = (meter.clone(), Interest::default());
        let unwanted = interest.0.clone();
        let task = tokio::spawn(self.pace(async move {
            step_aside().await;
            meter.run_unless(unwanted, work)
        }));
        let ended = AbortOnDropHandle::new(task).await;
        let result = ended.map_err(|error| Error::Internal(error.to_string()))?;
        result.map_err(|over| Error::OverLimit(over.to_string()))
    }

    /// Waits for a slot. Stacks take turns, because each asks for one at a time.
    pub(crate) fn slot(&self) -> impl Future<Output = Slot> + use<> {
        self.slots.take()
    }

    pub(crate) fn running(&self) -> usize {
        self.slots.taken()
    }
}

/// Sets its flag when it is dropped.
#[derive(Default)]
struct Interest(Arc<AtomicBool>);

impl Drop for Interest {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Digests of the `validate` calls that asked the host nothing and objected to nothing. A plugin has
/// no other input, so such a call would end the same again, as it would when an operation follows
/// its survey, or for each member of a group.
#[derive(Default)]
pub(crate) struct Vetted(Mutex<HashSet<[u8; 16]>>);

impl Vetted {
    /// Some 4 MB, and enough for the largest stack.
    const MOST: usize = 200_000;

    pub fn contains(&self, call: &[u8; 16]) -> bool {
        self.0.lock().contains(call)
    }

    pub fn insert(&self, call: [u8; 16]) {
        let mut calls = self.0.lock();
        if calls.len() == Self::MOST {
            calls.clear();
        }
        calls.insert(call);
    }
}
