//! Address space that is mapped once and reused, for the plugins that run often.
//!
//! Mapping a memory and a stack for each instance costs several times a short action, and stalls
//! the other threads. A pool has a fixed size and shape, so it is only a fast path: an instance that
//! does not fit, or finds it full, gets mappings of its own and behaves the same.

use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use super::imports;
use super::state::State;
use crate::limits::POOL_TABLE_ELEMENTS;

/// How many instances fit at once. Each reserves 4 GiB of address space.
const SEATS: u32 = 32;
/// What one of them may hold. A Rust plugin has one memory, two tables and three instances.
const TABLES: u32 = 4;
const INSTANCES: u32 = 8;
/// So much of a memory or table is wiped by hand and stays mapped. It covers a Rust plugin's
/// stack, data and first heap.
const RESIDENT_BYTES: usize = 512 << 10;
/// Code is copied to enter the pool, on the thread of the instance that is starting.
const MOST_CODE_BYTES: usize = 8 << 20;

pub(super) struct Pool {
    pub engine: Engine,
    /// The contract's imports.
    pub linker: Linker<State>,
    seats: Semaphore,
}

/// Room in the pool for one instance. Drop it after the instance's store.
pub(super) type Seat = SemaphorePermit<'static>;

impl Pool {
    pub fn new(mut config: Config) -> wasmtime::Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.total_component_instances(SEATS).total_stacks(2 * SEATS);
        pool.max_memories_per_component(1).total_memories(SEATS);
        pool.max_tables_per_component(TABLES).total_tables(TABLES * SEATS);
        pool.max_core_instances_per_component(INSTANCES).total_core_instances(INSTANCES * SEATS);
        pool.table_elements(POOL_TABLE_ELEMENTS).max_memory_size(4 << 30);
        pool.linear_memory_keep_resident(RESIDENT_BYTES).table_keep_resident(RESIDENT_BYTES);
        // Where the kernel can tell which pages were written, only those are wiped.
        pool.pagemap_scan(Enabled::Auto);
        let engine = Engine::new(config.allocation_strategy(pool))?;
        let mut linker = Linker::new(&engine);
        imports::link(&mut linker)?;
        Ok(Self { engine, linker, seats: Semaphore::new(SEATS as usize) })
    }

    /// The same code for the pool's engine, if it fits and the system has room for it.
    pub fn admit(&self, component: &Component) -> Option<Component> {
        let image = component.image_range();
        if image.end.addr() - image.start.addr() > MOST_CODE_BYTES {
            return None;
        }
        let code = component.serialize().ok()?;
        // SAFETY: wasmtime has just written these bytes, from code that it had loaded.
        #[expect(unsafe_code)]
        let pooled = unsafe { Component::deserialize(&self.engine, code) }.ok()?;
        // This makes a file in memory. Left to the first instance, a refusal would fail its action.
        pooled.initialize_copy_on_write_image().ok().map(|()| pooled)
    }

    pub fn seat(&'static self) -> Option<Seat> {
        self.seats.try_acquire().ok()
    }
}
