//! The open sled, as readers and the writer share it.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::{Mutex, RwLock};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::data::{Slot, if_open};
use super::layout;
use super::long_reads::{self, LongReads};
use crate::backend::{Reader, Row};
use crate::lease::Tenure;
use crate::store::blocking;
use crate::{Error, Scan};

/// Each read that waits for a commit holds a thread, and so that thread's stack.
const READERS: usize = 8;

#[derive(Clone)]
pub(super) struct Database {
    /// Commits take the write lock, because sled's iterators would otherwise see half of one.
    pub sled: Arc<RwLock<Slot>>,
    pub long_reads: Arc<LongReads>,
    tenure: Arc<Mutex<Arc<Tenure>>>,
    readers: Arc<Semaphore>,
}

impl Database {
    pub(super) fn new(sled: sled::Db) -> Self {
        let tenure = Arc::new(Mutex::new(Tenure::new(0, None)));
        Self {
            sled: Arc::new(RwLock::new(Ok(sled))),
            long_reads: Arc::default(),
            tenure,
            readers: Arc::new(Semaphore::new(READERS)),
        }
    }

    pub(super) fn begin_tenure(&self) {
        let mut tenure = self.tenure.lock();
        *tenure = Tenure::new(tenure.epoch + 1, None);
    }

    pub(super) fn with<T>(
        &self,
        read: impl FnOnce(&sled::Db) -> Result<T, Error>,
    ) -> Result<T, Error> {
        read(if_open(&self.sled.read())?)
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let database = self.clone();
        // A task of its own, or a caller that is slow to be polled would sit on its turn.
        let reading = tokio::spawn(async move {
            let turn = database.readers.clone().acquire_owned().await;
            blocking(move || {
                let _turn = turn;
                read(&database)
            })
            .await
        });
        AbortOnDropHandle::new(reading).await.map_err(|error| Error::Failed(error.to_string()))?
    }
}

#[async_trait]
impl Reader for Database {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        // One look-up costs less than a change of thread, unless it has to wait for a commit.
        if let Some(sled) = self.sled.try_read() {
            return layout::get(if_open(&sled)?, key);
        }
        let key = key.to_owned();
        self.read(move |it| it.with(|sled| layout::get(sled, &key))).await
    }

    async fn scan(&self, scan: Scan, with_values: bool) -> Result<Vec<Row>, Error> {
        let take = if with_values { layout::row } else { layout::bare_row };
        self.read(move |it| it.long_reads.at_once(&it.sled, &scan, take)).await
    }

    async fn size(&self, scan: Scan) -> Result<u64, Error> {
        // The header, which alone has no size, does not count against the limit.
        let limit = scan.limit;
        let scan = scan.limit(limit.saturating_add(1));
        let sizes = self.read(move |it| long_reads::in_pages(&it.sled, &scan, layout::size));
        Ok(sizes.await?.iter().filter(|bytes| **bytes > 0).take(limit).sum())
    }

    fn tenure(&self) -> Arc<Tenure> {
        self.tenure.lock().clone()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt as _;

    use super::*;

    #[tokio::test]
    async fn callers_that_are_not_polled_hold_up_no_read() {
        let database = Database::new(sled::Config::new().temporary(true).open().unwrap());
        let taken = database.readers.clone().acquire_many_owned(READERS as u32).await;
        let mut paused = Vec::from_iter((0..READERS).map(|_| Box::pin(database.read(|_| Ok(())))));
        assert!(paused.iter_mut().all(|read| read.now_or_never().is_none()));
        drop(taken);
        let read =
            tokio::time::timeout(std::time::Duration::from_secs(60), database.read(|_| Ok(7)));
        assert_eq!(read.await.unwrap().unwrap(), 7);
    }
}
