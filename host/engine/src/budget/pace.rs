//! Keeps a project's long computations off the threads that all projects share.
//!
//! Each request and task is polled through its project's [`Lane`]. A poll that takes long, or a
//! call of [`step_aside`], has the next ones run on a thread of their own, and each project has
//! only a few of those at a time. A place in the lane is held for one poll, and never during a
//! wait, so lanes cannot deadlock. Between two polls, a heavy project's work pauses for
//! [light ones](super::precedence).

use std::cell::Cell;
use std::future::poll_fn;
use std::num::NonZero;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Semaphore;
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
        let (mut work, mut places) = (Box::pin(work), PollSemaphore::new(self.places.clone()));
        let (load, mut pause, mut polls_aside) = (self.load.clone(), None, 0);
        poll_fn(move |cx: &mut Context<'_>| {
            if POLLING.get().is_some() {
                return work.as_mut().poll(cx);
            }
            ready!(poll_pause(&load, &mut pause, cx));
            let place = if polls_aside > 0 { ready!(places.poll_acquire(cx)) } else { None };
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

fn poll_pause(load: &Load, pause: &mut Option<Pin<Box<Sleep>>>, cx: &mut Context<'_>) -> Poll<()> {
    *pause = load.pause(Instant::now()).map(|end| Box::pin(tokio::time::sleep_until(end.into())));
    pause.as_mut().map_or(Poll::Ready(()), |sleep| sleep.as_mut().poll(cx))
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
