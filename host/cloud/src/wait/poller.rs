//! Decides when a collection is polled. A poller is a task that lives as long as
//! someone watches one of the collection's objects.

use std::collections::HashMap;
use std::time::Duration;

use cresset_contract::ObjectKind;
use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::{Instant, sleep_until, timeout_at};
use url::Url;

use super::Watch;
use super::round::Reader;
use crate::{Client, Identity, Options};

/// An object is polled again after this fraction of the time that it has been
/// watched, so a wait ends at most that fraction late.
const AGE_DIVISOR: u32 = 4;
/// The service rests this many times as long as it took to answer, so a slow
/// one is asked less often.
const REST_FACTOR: u32 = 2;

/// The running pollers.
#[derive(Default)]
pub struct Pollers(Mutex<HashMap<Key, UnboundedSender<Watch>>>);

/// Watches with the same key get the same answers from the cloud.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    identity: Identity,
    endpoint: Option<Url>,
    kind: ObjectKind,
}

impl Pollers {
    pub(super) fn add(&self, kind: &ObjectKind, watch: Watch) {
        let key = Key {
            identity: watch.session.identity().clone(),
            endpoint: watch.session.endpoint(&kind.service).ok().flatten(),
            // Plugins that differ only in how they find objects can share a poller.
            kind: ObjectKind {
                name_field: None,
                name_filter: None,
                marker_query: Vec::new(),
                belongs_to: Vec::new(),
                source_field: None,
                constraint: None,
                ..kind.clone()
            },
        };
        let mut running = self.0.lock();
        let watch = match running.get(&key) {
            Some(poller) => match poller.send(watch) {
                Ok(()) => return,
                Err(unsent) => unsent.0,
            },
            None => watch,
        };
        let (sender, arrivals) = mpsc::unbounded_channel();
        running.insert(key.clone(), sender);
        let client = watch.session.client().clone();
        let reader = Reader::new(key.kind.clone());
        tokio::spawn(Poller { client, key, reader, arrivals, watched: vec![watch.into()] }.run());
    }
}

struct Watched {
    watch: Watch,
    since: Instant,
    due: Instant,
}

impl From<Watch> for Watched {
    fn from(watch: Watch) -> Self {
        let now = Instant::now();
        Self { watch, since: now, due: now }
    }
}

struct Poller {
    client: Client,
    key: Key,
    reader: Reader,
    arrivals: UnboundedReceiver<Watch>,
    watched: Vec<Watched>,
}

impl Poller {
    async fn run(mut self) {
        while let Some(due) = self.next_due() {
            if due > Instant::now() {
                if let Ok(Some(watch)) = timeout_at(due, self.arrivals.recv()).await {
                    self.watched.push(watch.into());
                }
                continue;
            }
            let rest = self.poll().await;
            sleep_until(Instant::now() + rest).await;
        }
    }

    /// Takes in new watches and drops ended ones. With none left, it retires the poller.
    fn next_due(&mut self) -> Option<Instant> {
        self.watched.retain(|watched| !watched.watch.sender.is_closed());
        // Under the lock, no watch can arrive between the last look and the retirement.
        let mut running = self.client.0.pollers.0.lock();
        while let Ok(watch) = self.arrivals.try_recv() {
            self.watched.push(watch.into());
        }
        if self.watched.is_empty() {
            running.remove(&self.key);
        }
        drop(running);
        self.watched.iter().map(|watched| watched.due).min()
    }

    /// Polls once, and gives the time to rest. Watches that arrive meanwhile are
    /// not part of it, so none is told of a body that was read before it began.
    async fn poll(&mut self) -> Duration {
        let began = Instant::now();
        let all: Vec<&Watch> = self.watched.iter().map(|watched| &watched.watch).collect();
        let listed = self.reader.list(&all).await;
        let mut unlisted = Vec::new();
        let mut polled = Vec::new();
        for (watched, listed) in self.watched.iter().zip(listed) {
            let single = !listed && watched.due <= began;
            unlisted.extend(single.then_some(&watched.watch));
            polled.push(listed || single);
        }
        self.reader.get_each(&unlisted).await;

        let (now, options) = (Instant::now(), self.client.options());
        for (watched, _) in self.watched.iter_mut().zip(polled).filter(|(_, polled)| *polled) {
            watched.due = now + bounded((now - watched.since) / AGE_DIVISOR, options);
        }
        bounded((now - began) * REST_FACTOR, options)
    }
}

fn bounded(interval: Duration, options: &Options) -> Duration {
    interval.min(options.max_poll_interval).max(options.min_poll_interval)
}
