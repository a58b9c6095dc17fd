//! The handle through which the rest of the host reads and writes.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::broadcast;

use crate::backend::{Backend, Reader, Row, embedded, postgres};
use crate::group::Request;
use crate::header::{HEADER_KEY, Header};
use crate::keyring::Keyring;
use crate::queue::Queue;
use crate::topics::Topics;
use crate::{Batch, Config, Error, FORMAT, Lease, MemoryDisk, Receipt, Record, Scan, writer};

/// How many deletes share a commit, where they need not be atomic. A commit holds up all other
/// writers, and sled keeps some 5 kB for each change until the commit ends.
const BULK_DELETES: usize = 1024;

/// The pause before a lease is asked for again doubles from the first of these to the second.
const LEASE_PAUSES: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(200));

/// Exists only for a moment, to show that writes work.
const PROBE_KEY: &str = "store/probe";

/// An open store. Clones share it. When the last is dropped it closes in the background, so call
/// [`Store::close`] before the process ends.
#[derive(Clone)]
pub struct Store {
    pub(crate) inner: Arc<Inner>,
}

pub(crate) struct Inner {
    pub queue: Arc<Queue>,
    pub reader: Arc<dyn Reader>,
    pub keyring: Arc<Keyring>,
    pub topics: Arc<Topics>,
    /// Other hosts may have it open too.
    is_shared: bool,
    /// The names that a [`Lease`] of this process has.
    pub leases: Mutex<HashSet<String>>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.queue.close();
    }
}

/// Runs work that blocks, off the asynchronous threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Failed(error.to_string()))?
}

pub(crate) fn open_backend(
    config: &Config,
    home: &Path,
    topics: &Arc<Topics>,
) -> Result<Backend, Error> {
    match &config.url {
        Some(url) => postgres::open(url, config, home, topics.clone()),
        None => embedded::open(&home.join(&config.path), config.cache_mib.saturating_mul(1 << 20)),
    }
}

impl Store {
    /// Opens the configured store, making it and its key file if they are new.
    /// Fails with [`Error::Locked`] if another process has the embedded store open.
    pub async fn open(config: &Config, home: &Path) -> Result<Store, Error> {
        let (config, home) = (config.clone(), home.to_owned());
        blocking(move || Self::open_blocking(&config, &home)).await
    }

    /// Opens an embedded store that has its key file in its own directory.
    pub fn open_dir(dir: &Path) -> Result<Store, Error> {
        Self::open_blocking(&Config { path: "".into(), ..Config::default() }, dir)
    }

    /// An empty store on a [`MemoryDisk`] of its own.
    pub fn in_memory() -> Store {
        MemoryDisk::new().open()
    }

    fn open_blocking(config: &Config, home: &Path) -> Result<Store, Error> {
        let topics = Arc::default();
        let backend = open_backend(config, home, &topics)?;
        Self::start(backend, Arc::new(config.keyring(home)), topics)
    }

    pub(crate) fn start(
        backend: Backend,
        keyring: Arc<Keyring>,
        topics: Arc<Topics>,
    ) -> Result<Store, Error> {
        let Backend { reader, mut writer } = backend;
        let is_shared = reader.is_shared();
        let header = Header::parse(
            &writer.initialise(&|| Header::new(&keyring, keyring.first_key()?)?.to_bytes())?,
        )?;
        if header.restoring {
            return Err(Error::Damaged("a restore into it has not finished".into()));
        }
        header.check_key(&keyring)?;
        let inner = Inner {
            queue: Arc::default(),
            reader,
            keyring,
            topics,
            is_shared,
            leases: Mutex::default(),
        };
        let thread = writer::Thread {
            queue: inner.queue.clone(),
            writer,
            reader: inner.reader.clone(),
            keyring: inner.keyring.clone(),
            topics: inner.topics.clone(),
            outage: None,
        };
        thread.spawn()?;
        Ok(Store { inner: Arc::new(inner) })
    }

    /// A key's value. Like every read, it sees all the batches submitted before it, durable or not.
    /// Fails with [`Error::Record`] if the record is whole, but is not a `T`.
    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        self.inner.queue.catch_up().await;
        self.inner.reader.get(key).await?.map(|sealed| self.decode(key, &sealed)).transpose()
    }

    /// The records of a range as they were at one instant, in key order.
    pub async fn scan<T: DeserializeOwned>(&self, scan: Scan) -> Result<Vec<(String, T)>, Error> {
        let rows = self.rows(scan, true).await?;
        let mut records = Vec::with_capacity(rows.len());
        for (key, sealed) in rows {
            // A long scan must not keep other tasks off this thread.
            tokio::task::consume_budget().await;
            let value = self.decode(&key, &sealed)?;
            records.push((key, value));
        }
        Ok(records)
    }

    /// The keys of a range, without the cost of decrypting their values.
    pub async fn keys(&self, scan: Scan) -> Result<Vec<String>, Error> {
        Ok(self.rows(scan, false).await?.into_iter().map(|(key, _)| key).collect())
    }

    /// The size of a range's records as stored, keys included. No value is decrypted or fetched.
    /// A batch that is applied meanwhile may count in part.
    pub async fn size(&self, scan: Scan) -> Result<u64, Error> {
        self.inner.queue.catch_up().await;
        self.inner.reader.size(scan).await
    }

    /// The rows of a range as stored, as if the header were not among them.
    pub(crate) async fn rows(&self, scan: Scan, with_values: bool) -> Result<Vec<Row>, Error> {
        self.inner.queue.catch_up().await;
        let (limit, spare) = (scan.limit, scan.holds(HEADER_KEY.as_bytes()));
        let scan = scan.limit(limit.saturating_add(spare.into()));
        let mut rows = self.inner.reader.scan(scan, with_values).await?;
        rows.retain(|(key, _)| key != HEADER_KEY);
        rows.truncate(limit);
        Ok(rows)
    }

    fn decode<T: DeserializeOwned>(&self, key: &str, sealed: &[u8]) -> Result<T, Error> {
        Record { key, format: FORMAT, json: &self.inner.keyring.open(key, sealed)? }.decode()
    }

    /// Queues a batch, without blocking. Batches are applied, and become durable, in the order of
    /// their submission. An empty one writes nothing, and serves as a barrier.
    pub fn submit(&self, batch: Batch) -> Receipt {
        self.inner.queue.push(Request::Write(batch, None))
    }

    /// Deletes the records of a range of any size, in several commits.
    pub async fn delete_gradually(&self, scan: Scan) -> Result<(), Error> {
        for some in self.keys(scan).await?.chunks(BULK_DELETES) {
            let mut batch = Batch::new();
            some.iter().for_each(|key| batch.delete(key));
            self.submit(batch).applied().await?;
        }
        Ok(())
    }

    /// Waits while the writer is far behind. Whoever submits without waiting for receipts calls
    /// this first, or else the queue would grow, and with it every other caller's wait.
    pub async fn keep_pace(&self) {
        self.inner.queue.keep_pace().await;
    }

    /// Waits until every batch submitted so far would survive a power cut. It costs nothing if
    /// that is so already.
    pub async fn sync(&self) -> Result<(), Error> {
        self.inner.queue.sync().await
    }

    /// Takes a lease, or fails with [`Error::Held`] while another [`Lease`] on any host has it.
    /// Reads that follow see all that its earlier holders wrote.
    pub async fn lease(&self, name: &str) -> Result<Lease, Error> {
        Lease::acquire(self, name).await
    }

    /// Like [`Store::lease`], but waits while another has it. A dead host's leases are free
    /// again once it has been taken over.
    pub async fn wait_for_lease(&self, name: &str) -> Result<Lease, Error> {
        let mut pause = LEASE_PAUSES.0;
        loop {
            match self.lease(name).await {
                Err(Error::Held { .. }) => tokio::time::sleep(pause).await,
                result => return result,
            }
            pause = LEASE_PAUSES.1.min(pause * 2);
        }
    }

    /// The names of the leases that any host has, among those that start with `prefix`. It includes
    /// every lease that was granted before the call and is still good.
    pub async fn leases(&self, prefix: &str) -> Result<BTreeSet<String>, Error> {
        self.inner.queue.catch_up().await;
        let mut names = BTreeSet::from_iter(self.inner.reader.leases(Scan::prefix(prefix)).await?);
        names.extend(self.inner.leases.lock().iter().filter(|it| it.starts_with(prefix)).cloned());
        Ok(names)
    }

    /// Tells the topic's subscribers on all hosts, this one included, once the batches submitted so far
    /// are visible. It is a hint: it can be lost, and equal ones in quick succession arrive as one.
    pub fn notify(&self, topic: &str, payload: &str) {
        self.inner
            .queue
            .push(Request::Notify { topic: topic.to_owned(), payload: payload.to_owned() });
    }

    /// Wakes a topic's subscribers in this process at once. They will read all that has been
    /// submitted so far.
    pub fn notify_here(&self, topic: &str) {
        self.inner.topics.publish(topic, "");
    }

    /// The same on every host that shares the store.
    pub fn notify_everywhere(&self, topic: &str) {
        if self.inner.is_shared { self.notify(topic, "") } else { self.notify_here(topic) }
    }

    /// The payloads of a topic's notifications from now on.
    pub fn subscribe(&self, topic: &str) -> broadcast::Receiver<String> {
        self.inner.topics.subscribe(topic)
    }

    /// Fails unless the store can be read and takes writes.
    pub async fn check_health(&self) -> Result<(), Error> {
        let read = self.get::<()>(PROBE_KEY).await;
        self.failure().map_or(read, Err)?;
        if self.inner.queue.progress.borrow().is_suspect {
            let (mut put, mut delete) = (Batch::new(), Batch::new());
            put.put(PROBE_KEY, &());
            delete.delete(PROBE_KEY);
            self.submit(put).applied().await?;
            self.inner.queue.progress.send_modify(|progress| progress.is_suspect = false);
            self.submit(delete);
        }
        Ok(())
    }

    /// How often the store has come back from a failure. Each time, as in a crash, it ends all leases
    /// and may forget what was not yet durable. So a [`Store::sync`] vouches for an earlier read only
    /// if this number has not changed.
    pub fn recoveries(&self) -> u64 {
        self.inner.queue.progress.borrow().recoveries
    }

    /// Why the store takes no writes, if a write or a sync has failed. Each later read or write has
    /// it try to recover.
    pub fn failure(&self) -> Option<Error> {
        self.inner.queue.progress.borrow().failure.clone()
    }

    /// Writes and syncs what was submitted, and lets go of the lock and the leases. Later batches
    /// fail with [`Error::Closed`].
    pub async fn close(&self) {
        self.inner.queue.close();
        self.inner.queue.wait(|progress| progress.closed).await;
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}
