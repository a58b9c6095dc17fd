//! The two compilers, each with the engines that run its code.

use std::sync::OnceLock;

use wasmtime::component::Linker;
use wasmtime::{Config, Engine, Strategy};

use super::imports;
use super::pool::Pool;
use super::state::State;
use crate::Error;
use crate::limits::{FIBER_STACK_BYTES, GUEST_STACK_BYTES};

static OPTIMISED: OnceLock<Result<Tier, Error>> = OnceLock::new();
static HASTY: OnceLock<Result<Tier, Error>> = OnceLock::new();

pub(super) struct Tier {
    pub engine: Engine,
    /// The contract's imports. WASI's are added for each component that wants them.
    pub linker: Linker<State>,
    config: Config,
    pool: OnceLock<Option<Pool>>,
}

impl Tier {
    pub fn optimised() -> Result<&'static Self, Error> {
        let start = || {
            let mut config = config();
            // A replay may run on another processor, and must compute the same bits.
            config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
            Self::new(config)
        };
        OPTIMISED.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    /// Compiles about five times as fast, to slower code. Only built-in plugins' queries run in it.
    pub fn hasty() -> Result<&'static Self, Error> {
        let start = || Self::new(config().strategy(Strategy::Winch).clone());
        HASTY.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    fn new(config: Config) -> Result<Self, Error> {
        let failed = |error| Error::host("start the sandbox", error);
        let engine = Engine::new(&config).map_err(failed)?;
        let mut linker = Linker::new(&engine);
        imports::link(&mut linker).map_err(failed)?;
        Ok(Self { engine, linker, config, pool: OnceLock::new() })
    }

    /// None where the process may not reserve so much address space.
    pub fn pool(&self) -> Option<&Pool> {
        let unavailable = |error: &_| tracing::debug!("running plugins without a pool: {error:#}");
        self.pool
            .get_or_init(|| Pool::new(self.config.clone()).inspect_err(unavailable).ok())
            .as_ref()
    }

    /// Ends the slice of every instance that is running.
    pub fn tick() {
        for tier in [&OPTIMISED, &HASTY].into_iter().filter_map(OnceLock::get).flatten() {
            tier.engine.increment_epoch();
            tier.pool.get().into_iter().flatten().for_each(|pool| pool.engine.increment_epoch());
        }
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).wasm_memory64(false);
    config.max_wasm_stack(GUEST_STACK_BYTES).async_stack_size(FIBER_STACK_BYTES);
    // No message shows an instance's frames, and the tables would double the machine code.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    config
}
