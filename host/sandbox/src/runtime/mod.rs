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
mod tier;
mod turns;
mod wasi;
pub(crate) mod worker;

use std::sync::OnceLock;

use self::schedule::Scheduler;
use self::tier::Tier;
use crate::Error;

struct Runtime {
    scheduler: Scheduler,
}

impl Runtime {
    fn get() -> Result<&'static Self, Error> {
        static RUNTIME: OnceLock<Result<Runtime, Error>> = OnceLock::new();
        let start = || match Scheduler::start(Tier::tick) {
            Ok(scheduler) => Ok(Self { scheduler }),
            Err(error) => Err(Error::host("start the sandbox", error)),
        };
        RUNTIME.get_or_init(start).as_ref().map_err(Clone::clone)
    }
}
