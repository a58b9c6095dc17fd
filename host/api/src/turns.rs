//! Bounds how many of one project's requests are worked on at once. The rest wait their turn,
//! so that a flood of costly ones holds up that project alone.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Host;
use crate::auth::Principal;

/// A queue for each project that has requests in flight.
pub(crate) struct Turns {
    at_once: usize,
    queues: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Turns {
    pub fn new(at_once: usize) -> Self {
        Self { at_once: at_once.clamp(1, Semaphore::MAX_PERMITS), queues: Mutex::default() }
    }

    async fn wait(&self, project: &str) -> Option<OwnedSemaphorePermit> {
        self.queue(project).acquire_owned().await.ok()
    }

    fn queue(&self, project: &str) -> Arc<Semaphore> {
        let mut queues = self.queues.lock();
        queues.get(project).and_then(Weak::upgrade).unwrap_or_else(|| {
            // There are no more live queues than connections, so this sweep is short.
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = Arc::new(Semaphore::new(self.at_once));
            queues.insert(project.to_owned(), Arc::downgrade(&queue));
            queue
        })
    }
}

/// A guest does not wait, so that its project's users cannot hold up its signal.
pub(crate) async fn take_turn(
    State(host): State<Host>,
    principal: Principal,
    request: Request,
    next: Next,
) -> Response {
    let _turn = match &principal {
        Principal::User(user) => host.turns().wait(user.project_id().unwrap_or_default()).await,
        Principal::Guest(_) => None,
    };
    next.run(request).await
}

#[cfg(test)]
mod tests {
    use futures::FutureExt as _;

    use super::*;

    #[test]
    fn a_project_waits_only_for_its_own_requests() {
        let turns = Turns::new(1);
        let first = turns.wait("busy").now_or_never().unwrap();
        assert!(turns.wait("busy").now_or_never().is_none());
        assert!(turns.wait("other").now_or_never().is_some());
        drop(first);
        assert!(turns.wait("busy").now_or_never().is_some());
    }
}
