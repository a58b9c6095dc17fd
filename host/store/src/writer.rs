//! The writer thread: it alone changes the back end.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use crate::Error;
use crate::backend::{Reader, Writer};
use crate::group::{Group, Outcomes, Request};
use crate::keyring::Keyring;
use crate::queue::{Progress, Queue, Reply};
use crate::topics::Topics;

pub(crate) struct Thread {
    pub queue: Arc<Queue>,
    pub writer: Box<dyn Writer>,
    pub reader: Arc<dyn Reader>,
    pub keyring: Arc<Keyring>,
    pub topics: Arc<Topics>,
    pub outage: Option<Outage>,
}

/// A spell without writes, from which the back end may recover.
pub(crate) struct Outage {
    /// The last request from before the failure was known. Up to it, all may build on what is lost.
    last_unaware: u64,
    /// Attempts that fail take at most half of the time.
    next_attempt: Instant,
}

impl Thread {
    pub(crate) fn spawn(self) -> Result<(), Error> {
        let (queue, reader) = (self.queue.clone(), self.reader.clone());
        let body = move || {
            // A storage engine may panic on damaged data. Nobody must be left waiting then.
            if catch_unwind(AssertUnwindSafe(|| self.run())).is_err() {
                let failure = Error::Failed("the storage engine stopped unexpectedly".into());
                queue.progress.send_modify(|progress| progress.failure = Some(failure));
            }
            reader.tenure().end();
            queue.abandon();
        };
        let spawned = std::thread::Builder::new().name("store-writer".into()).spawn(body);
        spawned
            .map(drop)
            .map_err(|error| Error::Failed(format!("cannot start its writer: {error}")))
    }

    fn run(mut self) {
        let (mut sync_due, mut tidy_due) = (None, self.tidy(false));
        loop {
            let work = self.queue.next(sync_due, tidy_due);
            if !work.requests.is_empty() {
                self.recover();
                self.commit(&work.requests, work.replies);
                sync_due = sync_due.or_else(|| Some(Instant::now() + self.writer.sync_interval()?));
            }
            if work.sync {
                self.sync();
                sync_due = None;
            }
            for job in work.jobs {
                match self.failure() {
                    Some(error) => job(Err(error)),
                    None => job(Ok(self.writer.as_mut())),
                }
            }
            tidy_due = self.tidy(work.close);
            if work.close {
                return;
            }
        }
    }

    fn failure(&self) -> Option<Error> {
        self.queue.progress.borrow().failure.clone()
    }

    /// After a failed write or sync nothing is known about what the disk holds, so nothing may be
    /// built on it: all leases end, and every write fails until the back end has recovered.
    fn fail(&mut self, error: &Error) {
        tracing::error!(%error, "the store takes no more writes");
        // Read first, so that whoever sees the failure asks for a recovery with a later request.
        let outage = Outage { last_unaware: self.queue.submitted(), next_attempt: Instant::now() };
        self.outage = matches!(error, Error::Failed(_)).then_some(outage);
        self.queue.progress.send_modify(|progress| progress.failure = Some(error.clone()));
        self.reader.tenure().end();
        self.writer.stop_tidying(error);
    }

    /// Each request is a reason to try, so that none is refused once there is room again.
    fn recover(&mut self) {
        let Some(outage) = &mut self.outage else { return };
        let (began, applied) = (Instant::now(), self.queue.progress.borrow().applied);
        if applied < outage.last_unaware || began < outage.next_attempt {
            return;
        }
        match self.writer.recover() {
            Ok(()) => {
                tracing::warn!("the store takes writes again");
                self.outage = None;
                self.queue.progress.send_modify(Progress::recover);
            }
            Err(error) => {
                tracing::debug!(%error, "the store cannot recover yet");
                outage.next_attempt = Instant::now() + began.elapsed();
            }
        }
    }

    fn tidy(&mut self, is_closing: bool) -> Option<Instant> {
        if self.failure().is_some() {
            return None;
        }
        let due = self.writer.tidy(is_closing);
        due.inspect_err(|error| self.fail(error)).ok()?
    }

    fn commit(&mut self, requests: &[Request], replies: Vec<Reply>) {
        let outcomes = self.apply(requests).unwrap_or_else(|error| {
            for request in requests {
                if let Request::Write(_, Some(fence)) = request {
                    fence.note(&error);
                }
            }
            vec![Err(error); requests.len()]
        });
        self.queue.progress.send_modify(|progress| progress.applied += requests.len() as u64);
        let mut sent = HashSet::new();
        for ((request, reply), outcome) in requests.iter().zip(replies).zip(outcomes) {
            if let Request::Notify { topic, payload } = request
                && sent.insert((topic, payload))
            {
                self.topics.publish(topic, payload);
            }
            // The receipt may have been dropped.
            let _ = reply.send(outcome);
        }
    }

    fn apply(&mut self, requests: &[Request]) -> Result<Outcomes, Error> {
        if let Some(error) = self.failure() {
            return Err(error);
        }
        let outcomes = self.writer.commit(&Group { requests, keyring: &self.keyring });
        outcomes.inspect_err(|error| match error {
            Error::Unavailable(_) => {
                tracing::error!(%error, "writes were given up");
                self.queue.progress.send_modify(|progress| progress.is_suspect = true);
            }
            _ => self.fail(error),
        })
    }

    fn sync(&mut self) {
        if self.failure().is_none() {
            match self.writer.sync() {
                Ok(()) => {
                    self.queue.progress.send_modify(|progress| progress.durable = progress.applied)
                }
                Err(error) => self.fail(&error),
            }
        }
    }
}
