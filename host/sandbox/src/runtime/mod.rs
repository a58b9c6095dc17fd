//! Runs components. What the process needs for that is made on first use.

mod abi;
mod cache;
pub(crate) mod code;
mod exports;
mod imports;
pub(crate) mod instance;
pub(crate) mod memory;
mod pool;
mod schedule;
mod state;
mod turns;
mod wasi;
pub(crate) mod worker;

use std::sync::OnceLock;

use wasmtime::component::Linker;
use wasmtime::{Config, Engine};

use self::pool::Pool;
use self::schedule::Scheduler;
use self::state::State;
use crate::Error;
use crate::limits::{FIBER_STACK_BYTES, GUEST_STACK_BYTES};

struct Runtime {
    engine: Engine,
    /// The contract's imports. WASI's are added for each component that wants them.
    linker: Linker<State>,
    scheduler: Scheduler,
}

impl Runtime {
    fn get() -> Result<&'static Self, Error> {
        static RUNTIME: OnceLock<Result<Runtime, Error>> = OnceLock::new();
        let start = || Self::new().map_err(|error| Error::host("start the sandbox", error));
        RUNTIME.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    fn new() -> wasmtime::Result<Self> {
        let engine = Engine::new(&config())?;
        let mut linker = Linker::new(&engine);
        imports::link(&mut linker)?;
        let ticked = engine.clone();
        let scheduler = Scheduler::start(move || {
            ticked.increment_epoch();
            Pool::in_use().inspect(|pool| pool.engine.increment_epoch());
        })?;
        Ok(Self { engine, linker, scheduler })
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).wasm_memory64(false);
    config.max_wasm_stack(GUEST_STACK_BYTES).async_stack_size(FIBER_STACK_BYTES);
    // A replay may run on another processor, and must compute the same bits.
    config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    // No message shows an instance's frames, and the tables would double the machine code.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    config
}
