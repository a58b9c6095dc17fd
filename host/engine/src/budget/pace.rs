//! Keeps a project's long computations off the threads that all projects share.
//!
//! Each request and task is polled through its project's [`Lane`]. A poll that takes long, or a
//! call of [`step_aside`], has the next ones run on a thread of their own, and each project has
//! only a few of those at a time. A place in the lane is held for one poll, and never during a
//! wait, so lanes cannot deadlock. Beside [light projects](super::precedence), all of a heavy one's
//! polls take a place, and pause in it.

use std::cell::Cell;
use std::future::poll_fn;
use std::num::NonZero;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Sleep;
use tokio_util::sync::PollSemaphore;

use super::precedence::Load;

/// A poll that lasts longer holds up other projects' work too much.
const LONG: Duration = Duration::from_millis(2);

/// After a long poll, so many more run aside. Work on large values has short polls between its
/// long ones.
const POLLS_ASIDE: u8 = 8;

/// How long a loop goes on before it lets the project's other work, or a cancel, have a turn.
const TURN: Duration = Duration::from_millis(10);

/// One project's long computations take at most half of the processors.
static WIDTH: LazyLock<usize> =
    LazyLock::new(|| (std::thread::available_parallelism().map_or(1, NonZero::get) / 2).max(1));

/// The poll that this thread is in.
#[derive(Clone, Copy)]
struct Polling {
    began: Instant,
    is_aside: bool,
    wants_aside: bool,
}

thread_local! {
    static POLLING: Cell<Option<Polling>> = const { Cell::new(None) };
}

/// Ends a poll, also after a panic.
struct Ending;

impl Drop for Ending {
    fn drop(&mut self) {
        POLLING.set(None);
    }
}

pub(super) struct Lane {
    places: Arc<Semaphore>,
    load: Arc<Load>,
}

impl Lane {
    pub fn new(load: Arc<Load>) -> Self {
        Self { places: Arc::new(Semaphore::new(*WIDTH)), load }
    }

    /// The result must be polled whenever it is woken, as a task of its own is.
    pub fn pace<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        let (mut work, mut polls_aside) = (Box::pin(work), 0);
        let mut turn = Turn::new(self);
        poll_fn(move |cx: &mut Context<'_>| {
            if POLLING.get().is_some() {
                return work.as_mut().poll(cx);
            }
            let (place, load) = (ready!(turn.poll(polls_aside > 0, cx)), &turn.load);
            let mut poll = || {
                let (_ending, began) = (Ending, Instant::now());
                POLLING.set(Some(Polling { began, is_aside: place.is_some(), wants_aside: false }));
                let result = work.as_mut().poll(cx);
                let ended = Instant::now();
                load.note_run(began, ended);
                (result, ended - began > LONG || POLLING.get().is_some_and(|it| it.wants_aside))
            };
            let has_threads = || Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread;
            let (result, is_long) = match place.is_some() && has_threads() {
                true => tokio::task::block_in_place(poll),
                false => poll(),
            };
            polls_aside = if is_long { POLLS_ASIDE } else { polls_aside.saturating_sub(1) };
            result
        })
    }
}

/// The wait of one piece of work for its next poll.
struct Turn {
    places: PollSemaphore,
    load: Arc<Load>,
    /// Once it has asked for a place, it must take it.
    has_asked: bool,
    paused: Option<(OwnedSemaphorePermit, Pin<Box<Sleep>>)>,
}

impl Turn {
    fn new(lane: &Lane) -> Self {
        let (places, load) = (PollSemaphore::new(lane.places.clone()), lane.load.clone());
        Self { places, load, has_asked: false, paused: None }
    }

    /// Gives a place in the lane, if the poll needs one.
    fn poll(&mut self, is_long: bool, cx: &mut Context<'_>) -> Poll<Option<OwnedSemaphorePermit>> {
        let place = match self.paused.take() {
            Some((place, _)) => Some(place),
            None if is_long || self.has_asked || self.load.is_in_the_way(Instant::now()) => {
                self.has_asked = true;
                ready!(self.places.poll_acquire(cx))
            }
            None => None,
        };
        self.has_asked = false;
        let Some(place) = place else { return Poll::Ready(None) };
        if let Some(end) = self.load.pause(Instant::now()) {
            let mut sleep = Box::pin(tokio::time::sleep_until(end.into()));
            if sleep.as_mut().poll(cx).is_pending() {
                self.paused = Some((place, sleep));
                return Poll::Pending;
            }
        }
        Poll::Ready(Some(place))
    }
}

/// What follows, up to the next wait, may compute for long.
pub async fn step_aside() {
    poll_fn(|cx| match POLLING.get() {
        Some(polling) if !polling.is_aside => {
            POLLING.set(Some(Polling { wants_aside: true, ..polling }));
            cx.waker().wake_by_ref();
            Poll::Pending
        }
        _ => Poll::Ready(()),
    })
    .await
}

/// For each round of a loop that may never have to wait.
pub async fn give_way() {
    let is_over = |it: Polling| it.began.elapsed() > if it.is_aside { TURN } else { LONG };
    match POLLING.get() {
        Some(polling) if is_over(polling) => tokio::task::yield_now().await,
        Some(_) => {}
        None => tokio::task::coop::consume_budget().await,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    fn lane() -> Lane {
        Lane::new(Arc::new(Load::new(&Arc::default())))
    }

    /// With one worker, the second task can run only if the first has left it.
    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn a_computation_that_steps_aside_holds_up_no_other_project() {
        let (release, released) = mpsc::channel();
        let (begin, begun) = tokio::sync::oneshot::channel();
        let long = tokio::spawn(lane().pace(async move {
            step_aside().await;
            begin.send(()).unwrap();
            released.recv_timeout(Duration::from_secs(60))
        }));
        tokio::spawn(lane().pace(async move {
            begun.await.unwrap();
            release.send(()).unwrap();
        }));
        assert_eq!(long.await.unwrap(), Ok(()));
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn work_that_waits_holds_no_place_in_its_lane() {
        let (lane, meeting) = (lane(), Arc::new(tokio::sync::Barrier::new(*WIDTH + 1)));
        let tasks = (0..=*WIDTH).map(|_| {
            let meeting = meeting.clone();
            tokio::spawn(lane.pace(async move {
                step_aside().await;
                meeting.wait().await;
            }))
        });
        futures::future::try_join_all(tasks).await.unwrap();
    }
}
