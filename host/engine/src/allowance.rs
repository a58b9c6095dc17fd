//! Divides the host among tenants.

use std::collections::HashSet;
use std::sync::Arc;

use cresset_sandbox::MemoryBudget;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::options::Quotas;

/// One tenant's part of the host. Each tenant has the same number of slots, so
/// however much work one has queued, another's starts at once.
pub struct Allowance {
    slots: Arc<Semaphore>,
    size: usize,
    pub memory: MemoryBudget,
    pub vetted: Vetted,
}

/// Digests of the `validate` calls that asked the host nothing and objected to nothing. A plugin has
/// no other input, so such a call would end the same again, as it would when an operation follows
/// its survey, or for each member of a group.
#[derive(Default)]
pub struct Vetted(Mutex<HashSet<[u8; 16]>>);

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

impl Allowance {
    pub fn new(quotas: &Quotas) -> Self {
        let size = quotas.running_actions.clamp(1, Semaphore::MAX_PERMITS);
        Self {
            slots: Arc::new(Semaphore::new(size)),
            size,
            memory: MemoryBudget::new(quotas.plugin_memory_bytes),
            vetted: Vetted::default(),
        }
    }

    /// Waits for a slot. Stacks take turns, because each asks for one at a time.
    pub fn slot(&self) -> impl Future<Output = Slot> + use<> {
        let slots = self.slots.clone();
        async move { Slot { permit: slots.clone().acquire_owned().await.ok(), slots } }
    }

    pub fn running(&self) -> usize {
        self.size - self.slots.available_permits()
    }
}

/// The right to run one resource's work.
pub struct Slot {
    slots: Arc<Semaphore>,
    permit: Option<OwnedSemaphorePermit>,
}

impl Slot {
    /// Waits without the slot, so that a parent cannot starve its children.
    pub async fn idle<T>(&mut self, wait: impl Future<Output = T>) -> T {
        let mut wait = std::pin::pin!(wait);
        if let Some(value) = wait.as_mut().now_or_never() {
            return value;
        }
        self.permit = None;
        let value = wait.await;
        self.permit = self.slots.clone().acquire_owned().await.ok();
        value
    }
}
