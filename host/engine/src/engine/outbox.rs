//! The notices that wait to be passed on. Each is stored with the change that it tells of, and stays
//! until it has been delivered, so a crash can repeat one but lose none.

use std::time::Duration;

use cresset_store::{Batch, Lease, Scan, Store};
use jiff::Timestamp;
use tokio::sync::broadcast::Receiver;

use super::Engine;
use crate::error::Result;
use crate::records::{Notice, keys};
use crate::state::NOTICES;

/// The most notices that are dropped in one write.
const PAGE: usize = 100;

/// A hint of new notices can be lost, so the outbox is also read this often.
const NEXT_LOOK: Duration = Duration::from_secs(5);

/// The sole right, among all hosts, to deliver one outbox's notices.
pub struct Outbox {
    store: Store,
    lease: Lease,
    prefix: String,
    news: Receiver<String>,
    /// The notices that were given last.
    given: Vec<Place>,
}

/// The key of an entry in an outbox, and that of its notice.
type Place = (String, String);

fn removal(places: impl Iterator<Item = Place>) -> Batch {
    let mut batch = Batch::new();
    places.flat_map(<[String; 2]>::from).for_each(|key| batch.delete(key));
    batch
}

impl Engine {
    /// Waits until no other host delivers an outbox's notices.
    pub async fn outbox(&self, name: &str) -> Result<Outbox> {
        let (store, prefix) = (self.host.store.clone(), keys::outbox(name));
        let (lease, news) = (store.wait_for_lease(&prefix).await?, store.subscribe(NOTICES));
        Ok(Outbox { store, lease, prefix, news, given: Vec::new() })
    }

    /// When the oldest notice in an outbox was stored.
    pub async fn oldest_notice(&self, outbox: &str) -> Result<Option<Timestamp>> {
        let (store, first) = (&self.host.store, Scan::prefix(keys::outbox(outbox)).limit(1));
        let Some((_, key)) = store.scan::<String>(first).await?.pop() else { return Ok(None) };
        Ok(store.get::<Notice>(&key).await?.map(|notice| notice.time))
    }

    /// Drops an outbox's notices from before a time, and gives their number.
    pub async fn drop_notices(&self, outbox: &str, before: Timestamp) -> Result<usize> {
        let old = Scan::prefix(keys::outbox(outbox)).before(keys::outbox_at(outbox, before));
        let mut count = 0;
        loop {
            let page: Vec<Place> = self.host.store.scan(old.clone().limit(PAGE)).await?;
            if page.is_empty() {
                return Ok(count);
            }
            count += page.len();
            self.host.store.submit(removal(page.into_iter())).applied().await?;
        }
    }
}

impl Outbox {
    /// Waits for notices, and gives `most` of the oldest once they are on disk. It fails if another host has
    /// taken over.
    pub async fn oldest(&mut self, most: usize) -> Result<Vec<Notice>> {
        loop {
            self.news = self.news.resubscribe();
            let (mut notices, first) = (Vec::new(), Scan::prefix(&self.prefix).limit(most));
            self.given.clear();
            for place @ (_, key) in &self.store.scan::<String>(first).await? {
                // It may have been dropped for its age meanwhile.
                if let Some(notice) = self.store.get(key).await? {
                    notices.push(notice);
                    self.given.push(place.clone());
                }
            }
            if !notices.is_empty() {
                self.lease.submit(Batch::new()).durable().await?;
                return Ok(notices);
            }
            self.lease.check()?;
            let _ = tokio::time::timeout(NEXT_LOOK, self.news.recv()).await;
        }
    }

    /// Removes the first of the notices that were given last, since they have been delivered.
    pub async fn remove(&mut self, count: usize) -> Result<()> {
        Ok(self.lease.submit(removal(self.given.drain(..).take(count))).applied().await?)
    }
}
