//! Whose turn it is to compile. A compiler can take many minutes, so no project may have them all,
//! and the plugins that are installed for all never wait for a project's own.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::limits::COMPILERS;

pub struct Turns {
    shared: Arc<Semaphore>,
    private: Arc<Semaphore>,
    projects: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// It ends when it is dropped.
pub type Turn = [Option<OwnedSemaphorePermit>; 2];

impl Turns {
    pub fn new() -> Self {
        let compilers = || Arc::new(Semaphore::new(COMPILERS));
        Self { shared: compilers(), private: compilers(), projects: Mutex::default() }
    }

    /// `project` is the one whose own the plugin is.
    pub async fn take(&self, project: Option<&str>) -> Turn {
        // Acquiring fails only on a closed semaphore, and these are never closed.
        let Some(project) = project else {
            return [None, self.shared.clone().acquire_owned().await.ok()];
        };
        let own = self.gate_of(project).acquire_owned().await.ok();
        [own, self.private.clone().acquire_owned().await.ok()]
    }

    fn gate_of(&self, project: &str) -> Arc<Semaphore> {
        let mut projects = self.projects.lock();
        projects.retain(|_, gate| gate.strong_count() > 0);
        projects.get(project).and_then(Weak::upgrade).unwrap_or_else(|| {
            let gate = Arc::new(Semaphore::new(1));
            projects.insert(project.to_owned(), Arc::downgrade(&gate));
            gate
        })
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Poll, Waker};

    use super::*;

    #[test]
    fn a_project_compiles_one_at_a_time_and_projects_never_hold_up_a_shared_plugin() {
        let turns = Turns::new();
        let at_once = |project| match std::pin::pin!(turns.take(project))
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(turn) => Some(turn),
            Poll::Pending => None,
        };
        let taken = [Some("a"), Some("a"), Some("b"), Some("c"), None].map(at_once);
        assert_eq!(taken.each_ref().map(Option::is_some), [true, false, true, false, true]);
        drop(taken);
        assert!(at_once(Some("a")).is_some());
    }
}
