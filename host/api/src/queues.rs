//! Bounds how many of one project's or address's requests pass a point at once, so that a flood
//! of costly ones holds up its sender alone.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A queue for each party that has requests in flight.
pub(crate) struct Queues {
    at_once: usize,
    queues: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Queues {
    pub fn new(at_once: usize) -> Self {
        Self { at_once: at_once.clamp(1, Semaphore::MAX_PERMITS), queues: Mutex::default() }
    }

    pub async fn wait(&self, party: &str) -> Option<OwnedSemaphorePermit> {
        self.queue(party).acquire_owned().await.ok()
    }

    /// None if the request would have to wait.
    pub fn enter(&self, party: &str) -> Option<OwnedSemaphorePermit> {
        self.queue(party).try_acquire_owned().ok()
    }

    fn queue(&self, party: &str) -> Arc<Semaphore> {
        let mut queues = self.queues.lock();
        queues.get(party).and_then(Weak::upgrade).unwrap_or_else(|| {
            // There are no more live queues than connections, so this sweep is short.
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = Arc::new(Semaphore::new(self.at_once));
            queues.insert(party.to_owned(), Arc::downgrade(&queue));
            queue
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt as _;

    use super::*;

    #[test]
    fn a_project_waits_only_for_its_own_requests() {
        let queues = Queues::new(1);
        let first = queues.wait("busy").now_or_never().unwrap();
        assert!(queues.wait("busy").now_or_never().is_none());
        assert!(queues.wait("other").now_or_never().is_some());
        drop(first);
        assert!(queues.wait("busy").now_or_never().is_some());
    }
}
