//! The queue between the callers and the writer thread, and the receipts that callers wait on.
//!
//! Requests are numbered in the order of their arrival. The writer lets them gather for a moment,
//! unless somebody is waiting, and publishes how far it has applied and synced.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::{oneshot, watch};

use crate::backend::Writer;
use crate::group::Request;
use crate::{Batch, Error};

/// How long a request that nobody waits for stays queued, to be merged with later ones.
const LINGER: Duration = Duration::from_millis(5);

/// The most requests in one commit. It bounds the wait of a caller who arrives behind a flood, and
/// the memory that sled holds on to until the commit ends.
const GROUP_LIMIT: usize = 512;

pub(crate) type Reply = oneshot::Sender<Result<(), Error>>;

/// Maintenance that needs the back end to itself. It is given an error if the store has failed.
pub(crate) type Job = Box<dyn FnOnce(Result<&mut dyn Writer, Error>) + Send>;

/// What the writer is to do next, in this order.
#[derive(Default)]
pub(crate) struct Work {
    pub requests: Vec<Request>,
    pub replies: Vec<Reply>,
    pub sync: bool,
    pub jobs: Vec<Job>,
    pub close: bool,
}

/// How far the writer has come.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    pub applied: u64,
    pub durable: u64,
    /// Why nothing more will become durable, until the back end has recovered.
    pub failure: Option<Error>,
    /// How often it has recovered.
    pub recoveries: u64,
    /// The requests that failures may have undone, from the first failure to the last, and why.
    pub undone: Option<(Range<u64>, Error)>,
    /// A commit was given up, and no test has shown since that writes work.
    pub is_suspect: bool,
    /// The writer has ended, and let go of the back end.
    pub closed: bool,
}

impl Progress {
    /// Ends a failure. What it left unsynced never becomes durable, though later requests will.
    pub(crate) fn recover(&mut self) {
        let first = self.undone.take().map_or(self.durable + 1, |(undone, _)| undone.start);
        self.undone = self.failure.take().map(|error| (first..self.applied + 1, error));
        self.durable = self.applied;
        self.recoveries += 1;
    }

    /// Whether a request is durable. None while that is still open.
    fn fate(&self, number: u64) -> Option<Result<(), Error>> {
        match (&self.undone, &self.failure) {
            (Some((undone, error)), _) if undone.contains(&number) => Some(Err(error.clone())),
            _ if self.durable >= number => Some(Ok(())),
            (_, Some(error)) if self.applied >= number || self.closed => Some(Err(error.clone())),
            _ => self.closed.then_some(Err(Error::Closed)),
        }
    }
}

#[derive(Default)]
struct State {
    pending: VecDeque<(Request, Reply)>,
    /// When the oldest of `pending` stops lingering.
    due: Option<Instant>,
    jobs: Vec<Job>,
    submitted: u64,
    taken: u64,
    /// The latest requests that somebody is waiting to see applied, and synced.
    awaited: u64,
    awaited_durable: u64,
    sync_taken: u64,
    closing: bool,
}

impl State {
    fn is_urgent(&self) -> bool {
        let awaited = self.awaited > self.taken || self.awaited_durable > self.sync_taken;
        awaited || self.closing || !self.jobs.is_empty() || self.pending.len() >= GROUP_LIMIT
    }

    fn take(&mut self, sync_is_due: bool) -> Work {
        let count = self.pending.len().min(GROUP_LIMIT);
        let (requests, replies) = self.pending.drain(..count).unzip();
        self.taken += count as u64;
        let drained = self.pending.is_empty();
        let close = self.closing && drained;
        let sync = sync_is_due || close || self.awaited_durable > self.sync_taken;
        if sync {
            self.sync_taken = self.taken;
        }
        if drained {
            self.due = None;
        }
        Work { requests, replies, sync, jobs: std::mem::take(&mut self.jobs), close }
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    wake: Condvar,
    pub progress: watch::Sender<Progress>,
}

impl Queue {
    pub(crate) fn push(self: &Arc<Self>, request: Request) -> Receipt {
        let (reply, outcome) = oneshot::channel();
        let mut state = self.state.lock();
        if !state.closing {
            state.pending.push_back((request, reply));
            state.submitted += 1;
            if state.due.is_none() || state.pending.len() == GROUP_LIMIT {
                state.due.get_or_insert_with(|| Instant::now() + LINGER);
                self.wake.notify_one();
            }
        }
        Receipt { queue: self.clone(), number: state.submitted, outcome }
    }

    /// The number of the latest request.
    pub(crate) fn submitted(&self) -> u64 {
        self.state.lock().submitted
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.wake.notify_one();
    }

    /// Waits until everything submitted so far has been applied, or has failed. A store that has
    /// failed gets the chance to recover first.
    pub(crate) async fn catch_up(self: &Arc<Self>) {
        if self.progress.borrow().failure.is_some() {
            self.push(Request::Write(Batch::new(), None));
        }
        let number = self.submitted();
        if self.progress.borrow().applied < number {
            self.change(|state| state.awaited = state.awaited.max(number));
            self.wait(|progress| progress.applied >= number || progress.closed).await;
        }
    }

    /// Waits until at most a commit's worth of what was submitted so far is left to apply.
    pub(crate) async fn keep_pace(&self) {
        let number = self.state.lock().submitted.saturating_sub(GROUP_LIMIT as u64);
        if self.progress.borrow().applied < number {
            self.wait(|progress| progress.applied >= number || progress.closed).await;
        }
    }

    /// Waits until the requests up to this number are durable, or never will be.
    async fn sync_to(&self, number: u64) -> Result<(), Error> {
        if self.progress.borrow().durable < number {
            self.change(|state| state.awaited_durable = state.awaited_durable.max(number));
            self.wait(|progress| progress.fate(number).is_some()).await;
        }
        self.progress.borrow().fate(number).unwrap_or(Err(Error::Closed))
    }

    /// The same for everything submitted so far.
    pub(crate) async fn sync(&self) -> Result<(), Error> {
        self.sync_to(self.submitted()).await
    }

    /// Runs maintenance on the writer thread, after everything submitted so far.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&mut dyn Writer) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.catch_up().await;
        let (reply, outcome) = oneshot::channel();
        let job: Job = Box::new(move |writer| drop(reply.send(writer.and_then(job))));
        self.change(|state| state.jobs.extend((!state.closing).then_some(job)));
        outcome.await.unwrap_or(Err(Error::Closed))
    }

    /// Takes no more requests. The writer finishes those it has, syncs and ends.
    pub(crate) fn close(&self) {
        self.change(|state| state.closing = true);
    }

    /// For a writer that has ended: whoever still waits is told that the store is closed.
    pub(crate) fn abandon(&self) {
        self.change(|state| {
            state.closing = true;
            state.pending.clear();
            state.jobs.clear();
        });
        self.progress.send_modify(|progress| progress.closed = true);
    }

    pub(crate) async fn wait(&self, condition: impl FnMut(&Progress) -> bool) {
        // The sender is ours, so the wait cannot fail.
        let _ = self.progress.subscribe().wait_for(condition).await;
    }

    /// Blocks the writer thread until there is something to do, or until `tidy_due`.
    pub(crate) fn next(&self, sync_due: Option<Instant>, tidy_due: Option<Instant>) -> Work {
        let mut state = self.state.lock();
        loop {
            let now = Instant::now();
            let wake_at = state.due.into_iter().chain(sync_due).chain(tidy_due).min();
            match wake_at {
                _ if state.is_urgent() => {}
                Some(at) if at <= now => {}
                Some(at) => {
                    self.wake.wait_until(&mut state, at);
                    continue;
                }
                None => {
                    self.wake.wait(&mut state);
                    continue;
                }
            }
            return state.take(sync_due.is_some_and(|due| due <= now));
        }
    }
}

/// The promise of a submitted batch. It may be dropped: the batch is still written, and synced soon.
pub struct Receipt {
    queue: Arc<Queue>,
    number: u64,
    outcome: oneshot::Receiver<Result<(), Error>>,
}

impl Receipt {
    /// Waits until the batch is accepted and visible to reads. A crash may still undo it.
    pub async fn applied(self) -> Result<(), Error> {
        self.queue.change(|state| state.awaited = state.awaited.max(self.number));
        self.outcome.await.unwrap_or(Err(Error::Closed))
    }

    /// Waits until the batch, and every one submitted before it, would survive a power cut.
    /// Concurrent callers share one sync.
    pub async fn durable(self) -> Result<(), Error> {
        let synced = self.queue.sync_to(self.number).await;
        self.outcome.await.unwrap_or(Err(Error::Closed)).and(synced)
    }
}

impl std::fmt::Debug for Receipt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Receipt").field(&self.number).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    #[test]
    fn keeping_pace_waits_only_for_what_is_past_one_commit() {
        let (queue, mut context) = (Arc::<Queue>::default(), Context::from_waker(Waker::noop()));
        let submit = || drop(queue.push(Request::Write(Batch::new(), None)));
        (0..GROUP_LIMIT).for_each(|_| submit());
        assert!(pin!(queue.keep_pace()).poll(&mut context).is_ready());

        submit();
        let mut waiting = pin!(queue.keep_pace());
        assert!(waiting.as_mut().poll(&mut context).is_pending());
        submit();
        queue.progress.send_modify(|progress| progress.applied = 1);
        assert!(waiting.poll(&mut context).is_ready());
    }
}
