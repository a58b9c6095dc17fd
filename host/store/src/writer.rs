//! The writer thread: it alone changes the back end.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use crate::Error;
use crate::backend::{Reader, Writer};
use crate::group::{Group, Outcomes, Request};
use crate::keyring::Keyring;
use crate::queue::{Queue, Reply};
use crate::topics::Topics;

pub(crate) struct Thread {
    pub queue: Arc<Queue>,
    pub writer: Box<dyn Writer>,
    pub reader: Arc<dyn Reader>,
    pub keyring: Arc<Keyring>,
    pub topics: Arc<Topics>,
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
        let mut sync_due = None;
        loop {
            let work = self.queue.next(sync_due);
            if !work.requests.is_empty() {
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
            if work.close {
                return;
            }
        }
    }

    fn failure(&self) -> Option<Error> {
        self.queue.progress.borrow().failure.clone()
    }

    /// After a failed write or sync nothing is known about what the disk holds, so nothing may be
    /// built on it: every later write fails, until the store is opened again.
    fn fail(&self, error: &Error) {
        tracing::error!(%error, "the store takes no more writes");
        self.queue.progress.send_modify(|progress| progress.failure = Some(error.clone()));
        self.reader.tenure().end();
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
        self.writer.commit(&Group { requests, keyring: &self.keyring }).inspect_err(|error| {
            match error {
                Error::Unavailable(_) => tracing::error!(%error, "writes were given up"),
                _ => self.fail(error),
            }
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
