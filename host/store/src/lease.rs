//! Leases: the right of one holder, on one host, to write under a name.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::group::Request;
use crate::{Batch, Error, Receipt, Store};

/// One unbroken spell during which this host is known to be alive. All its leases end with it.
#[derive(Debug)]
pub(crate) struct Tenure {
    /// Never used twice, by any host. Every write names it.
    pub epoch: i64,
    /// None where there is only one host.
    deadline: Mutex<Option<Instant>>,
    ended: watch::Sender<bool>,
}

impl Tenure {
    pub(crate) fn new(epoch: i64, deadline: Option<Instant>) -> Arc<Self> {
        Arc::new(Self { epoch, deadline: Mutex::new(deadline), ended: watch::Sender::new(false) })
    }

    /// Reads the clock itself, so that a process that wakes from a long pause knows at once.
    pub(crate) fn is_live(&self) -> bool {
        if self.deadline.lock().is_some_and(|deadline| deadline <= Instant::now()) {
            self.end();
        }
        !*self.ended.borrow()
    }

    /// Does nothing to a tenure that has run out: somebody may have seen that.
    pub(crate) fn extend(&self, deadline: Instant) {
        if self.is_live() {
            *self.deadline.lock() = Some(deadline);
        }
    }

    pub(crate) fn end(&self) {
        self.ended.send_if_modified(|ended| !std::mem::replace(ended, true));
    }

    pub(crate) async fn ended(&self) {
        // The sender is ours, so the wait cannot fail.
        let _ = self.ended.subscribe().wait_for(|ended| *ended).await;
    }
}

/// The part of a lease that travels with its batches.
#[derive(Debug)]
pub(crate) struct Fence {
    pub name: String,
    pub tenure: Arc<Tenure>,
    failure: watch::Sender<Option<Error>>,
}

impl Fence {
    /// Whether a batch under this lease may be written.
    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.failure.borrow().clone() {
            Some(error) => Err(error),
            None if self.tenure.is_live() => Ok(()),
            None => Err(Error::Fenced),
        }
    }

    /// Records that a batch failed. Later ones may build on it, so they must fail too.
    pub(crate) fn note(&self, error: &Error) {
        if *error != Error::Conflict {
            self.failure
                .send_modify(|failure| *failure = failure.take().or_else(|| Some(error.clone())));
        }
    }
}

/// The sole right to write under a name. Dropping it releases it, after its earlier batches.
#[derive(Debug)]
pub struct Lease {
    store: Store,
    fence: Arc<Fence>,
}

impl Lease {
    pub(crate) async fn acquire(store: &Store, name: &str) -> Result<Self, Error> {
        if store.failure().is_some() {
            // A recovery begins a new tenure.
            store.inner.queue.catch_up().await;
        }
        if !store.inner.leases.lock().insert(name.to_owned()) {
            return Err(Error::Held { name: name.to_owned() });
        }
        let tenure = store.inner.reader.tenure();
        let fence =
            Arc::new(Fence { name: name.to_owned(), tenure, failure: watch::Sender::new(None) });
        // Made before the answer, so that a refusal or a cancellation releases the name.
        let lease = Self { store: store.clone(), fence: fence.clone() };
        store.inner.queue.push(Request::Acquire(fence)).applied().await?;
        Ok(lease)
    }

    /// Like [`Store::submit`], but nothing is written once the lease is lost. When one of its
    /// batches fails for any reason but [`Error::Conflict`], all later ones fail.
    pub fn submit(&self, batch: Batch) -> Receipt {
        self.store.inner.queue.push(Request::Write(batch, Some(self.fence.clone())))
    }

    /// Resolves when the lease can no longer write: it ran out, a batch failed, or the store closed.
    pub async fn lost(&self) {
        let mut failure = self.fence.failure.subscribe();
        tokio::select! {
            _ = failure.wait_for(Option::is_some) => {}
            () = self.fence.tenure.ended() => {}
        }
    }

    /// Whether the lease is still good. Ask just before doing anything that cannot be fenced.
    pub fn is_held(&self) -> bool {
        self.fence.check().is_ok()
    }

    /// Like [`Lease::is_held`], with the reason why not, such as a full disk.
    pub fn check(&self) -> Result<(), Error> {
        self.fence.check().map_err(|lost| self.store.failure().unwrap_or(lost))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.store.inner.queue.push(Request::Release(self.fence.clone()));
        self.store.inner.leases.lock().remove(&self.fence.name);
    }
}
