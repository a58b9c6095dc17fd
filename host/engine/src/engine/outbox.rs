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

/// The most notices that are given at once.
const PAGE: usize = 100;

/// A hint of new notices can be lost, so the outbox is also read this often.
const NEXT_LOOK: Duration = Duration::from_secs(5);

/// The sole right, among all hosts, to deliver one outbox's notices.
pub struct Outbox {
    store: Store,
    lease: Lease,
    prefix: String,
    news: Receiver<String>,
    /// The keys of the notices that were given last.
    given: Vec<String>,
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
        let first = Scan::prefix(keys::outbox(outbox)).limit(1);
        Ok(self.host.store.scan::<Notice>(first).await?.pop().map(|(_, notice)| notice.time))
    }

    /// Drops an outbox's notices from before a time, and says whether it had any.
    pub async fn drop_notices(&self, outbox: &str, before: Timestamp) -> Result<bool> {
        let has_any = self.oldest_notice(outbox).await?.is_some_and(|oldest| oldest < before);
        if has_any {
            let old = Scan::prefix(keys::outbox(outbox)).before(keys::outbox_at(outbox, before));
            self.host.store.delete_gradually(old).await?;
        }
        Ok(has_any)
    }
}

impl Outbox {
    /// Waits for notices, and gives the oldest once they are on disk. It fails if another host has
    /// taken over.
    pub async fn oldest(&mut self) -> Result<Vec<Notice>> {
        loop {
            self.news = self.news.resubscribe();
            let page = self.store.scan(Scan::prefix(&self.prefix).limit(PAGE)).await?;
            if !page.is_empty() {
                self.lease.submit(Batch::new()).durable().await?;
                let (keys, notices) = page.into_iter().unzip();
                self.given = keys;
                return Ok(notices);
            }
            self.lease.check()?;
            let _ = tokio::time::timeout(NEXT_LOOK, self.news.recv()).await;
        }
    }

    /// Removes the first of the notices that were given last, since they have been delivered.
    pub async fn remove(&mut self, count: usize) -> Result<()> {
        let mut batch = Batch::new();
        self.given.drain(..).take(count).for_each(|key| batch.delete(key));
        Ok(self.lease.submit(batch).applied().await?)
    }
}
