//! Counts an instance's memories and tables against its own limit and its tenant's.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rustix::io::Errno;
use tokio::sync::Semaphore;
use wasmtime::ResourceLimiter;

use super::schedule::processors;
use super::state::stop;
use crate::limits::{INSTANCES, MEMORIES, POOL_TABLE_ELEMENTS, TABLE_ELEMENTS, TABLES, size};

/// What all the instances of one tenant share: memory, and turns on the processors.
#[derive(Debug, Clone)]
pub struct MemoryBudget(Arc<Share>);

#[derive(Debug)]
struct Share {
    bytes: u64,
    used: AtomicU64,
    lanes: Semaphore,
}

impl MemoryBudget {
    /// A budget of so many bytes.
    pub fn new(bytes: u64) -> Self {
        let lanes = Semaphore::new((processors() / 2).max(1));
        Self(Arc::new(Share { bytes, used: AtomicU64::new(0), lanes }))
    }

    /// The bytes that live instances hold now.
    pub fn used(&self) -> u64 {
        self.0.used.load(Relaxed)
    }

    /// Taken before one of the scheduler's lanes, so that tenants queue as equals.
    pub(super) fn lanes(&self) -> &Semaphore {
        &self.0.lanes
    }
}

/// One instance's account.
pub(super) struct Meter {
    limit: u64,
    used: u64,
    budget: MemoryBudget,
    /// For an instance in the pool: set to keep its plugin out from now on.
    has_outgrown_pool: Option<Arc<AtomicBool>>,
}

/// Whether the system, or the pool, has refused an instance memory that its limits allow.
pub(super) fn is_lack_of_room(error: &wasmtime::Error) -> bool {
    let errno = error.downcast_ref::<Errno>().copied();
    errno.or_else(|| Errno::from_io_error(error.downcast_ref()?)) == Some(Errno::NOMEM)
        || error.is::<wasmtime::OutOfMemory>()
}

impl Meter {
    pub fn new(
        limit: u64,
        budget: MemoryBudget,
        has_outgrown_pool: Option<Arc<AtomicBool>>,
    ) -> Self {
        Self { limit, used: 0, budget, has_outgrown_pool }
    }

    /// Traps rather than refuses: a refusal would end in the instance's own abort,
    /// which names no cause.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let bytes = bytes as u64;
        if self.used.saturating_add(bytes) > self.limit {
            return Err(stop(format!("passed its memory limit of {}", size(self.limit))));
        }
        let share = &self.budget.0;
        let add = |used: u64| used.checked_add(bytes).filter(|total| *total <= share.bytes);
        if share.used.fetch_update(Relaxed, Relaxed, add).is_err() {
            let limit = size(share.bytes);
            return Err(stop(format!(
                "passed the memory limit of {limit} for a project's plugins"
            )));
        }
        self.used += bytes;
        Ok(true)
    }
}

impl ResourceLimiter for Meter {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if max.is_some_and(|max| to > max) {
            return Ok(false);
        }
        self.grow(to.saturating_sub(from))
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if is_lack_of_room(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if to > TABLE_ELEMENTS {
            return Err(stop(format!("grew a table past the limit of {TABLE_ELEMENTS} entries")));
        }
        if let Some(outgrown) = self.has_outgrown_pool.as_ref().filter(|_| to > POOL_TABLE_ELEMENTS)
        {
            outgrown.store(true, Relaxed);
            return Err(Errno::NOMEM.into());
        }
        if max.is_some_and(|max| to > max) {
            return Ok(false);
        }
        self.grow(to.saturating_sub(from).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        INSTANCES
    }

    fn tables(&self) -> usize {
        TABLES
    }

    fn memories(&self) -> usize {
        MEMORIES
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.budget.0.used.fetch_sub(self.used, Relaxed);
    }
}
