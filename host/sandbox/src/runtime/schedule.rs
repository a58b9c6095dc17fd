//! Shares the processors among instances. Each is interrupted once a slice, and the
//! clock that does so stops while no instance runs.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};

use tokio::sync::Semaphore;

use crate::limits::SLICE;

pub struct Scheduler {
    activity: Arc<Activity>,
    ticker: Thread,
    /// An instance past its burst takes one of these for each slice. One processor
    /// stays free of such instances.
    pub lanes: Semaphore,
}

#[derive(Default)]
struct Activity {
    running: AtomicUsize,
    parked: AtomicBool,
}

/// Keeps the clock going while an instance is on a thread.
pub struct Running<'a>(&'a Activity);

pub fn processors() -> usize {
    static COUNT: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *COUNT
}

impl Scheduler {
    /// `tick` ends the slice of every running instance.
    pub fn start(tick: impl Fn() + Send + 'static) -> std::io::Result<Self> {
        let activity = Arc::new(Activity::default());
        let shared = Arc::clone(&activity);
        let ticker = thread::Builder::new().name("plugin-clock".into()).spawn(move || {
            loop {
                // An instance that starts after this store sees it, and one that
                // started before is seen by the load.
                shared.parked.store(true, SeqCst);
                if shared.running.load(SeqCst) == 0 {
                    thread::park();
                }
                shared.parked.store(false, SeqCst);
                thread::sleep(SLICE);
                tick();
            }
        })?;
        let lanes = Semaphore::new((processors() - 1).max(1));
        Ok(Self { activity, ticker: ticker.thread().clone(), lanes })
    }

    pub fn enter(&self) -> Running<'_> {
        self.activity.running.fetch_add(1, SeqCst);
        if self.activity.parked.load(SeqCst) {
            self.ticker.unpark();
        }
        Running(&self.activity)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}
