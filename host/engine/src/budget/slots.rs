//! The right to run one resource's work.

use std::sync::Arc;

use futures::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Each project has the same number of slots, so however much work one has queued, another's
/// starts at once.
pub(super) struct Slots {
    free: Arc<Semaphore>,
    size: usize,
}

impl Slots {
    pub fn new(size: usize) -> Self {
        let size = size.clamp(1, Semaphore::MAX_PERMITS);
        Self { free: Arc::new(Semaphore::new(size)), size }
    }

    pub fn take(&self) -> impl Future<Output = Slot> + use<> {
        let slots = self.free.clone();
        async move { Slot { permit: slots.clone().acquire_owned().await.ok(), slots } }
    }

    pub fn taken(&self) -> usize {
        self.size - self.free.available_permits()
    }
}

pub(crate) struct Slot {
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
