//! A back end for tests: a disk in memory that can fill up, or lose power at any write.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::{Backend, Ending, Reader, Row, Writer, key_text};
use crate::group::{Changes, Group, Outcomes, Request};
use crate::header::HEADER_KEY;
use crate::keyring::Keyring;
use crate::lease::Tenure;
use crate::{Error, Scan, Store};

/// What a crash does to the writes since the last sync. A real one lies between the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsynced {
    /// None of them reached the disk.
    Lost,
    /// All of them did.
    Kept,
}

struct Disk {
    rows: BTreeMap<Vec<u8>, Vec<u8>>,
    /// Each key changed since the last sync, with what it held before, oldest first.
    undo: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    /// Counts openings and crashes. Each cuts off the store that had the disk open.
    opening: u64,
    /// Of the store that has the disk open.
    tenure: Arc<Tenure>,
    writes: u64,
    crash_at: Option<(u64, Unsynced)>,
    ignores_syncs: bool,
    full: bool,
}

impl Disk {
    fn set(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) {
        let before = match value {
            Some(value) => self.rows.insert(key.clone(), value),
            None => self.rows.remove(&key),
        };
        self.undo.push((key, before));
    }

    fn check_room(&self) -> Result<(), Error> {
        if self.full {
            return Err(Error::Failed("No space left on device (simulated)".into()));
        }
        Ok(())
    }

    fn apply(&mut self, changes: Changes<'_>) -> Result<(), Error> {
        if !changes.is_empty() {
            self.check_room()?;
        }
        for prefix in changes.cleared {
            let scan = Scan::prefix(prefix);
            let keys: Vec<_> =
                self.rows.range::<[u8], _>(scan.bounds()).map(|(key, _)| key.clone()).collect();
            keys.into_iter().for_each(|key| self.set(key, None));
        }
        changes.rows.into_iter().for_each(|(key, value)| self.set(key.into(), value));
        Ok(())
    }

    fn select(&self, scan: &Scan, with_values: bool) -> Result<Vec<Row>, Error> {
        let rows = self.rows.range::<[u8], _>(scan.bounds());
        scan.select(rows.map(|(key, value)| {
            Ok((key_text(key)?, if with_values { value.clone() } else { Vec::new() }))
        }))
    }

    /// Counts the group's writes. Returns the place of the one at which the power fails.
    fn count(&mut self, requests: &[Request]) -> Option<(usize, Unsynced)> {
        let is_write =
            |request: &Request| matches!(request, Request::Write(batch, _) if !batch.is_empty());
        requests.iter().enumerate().filter(|(_, request)| is_write(request)).find_map(
            |(place, _)| {
                self.writes += 1;
                self.crash_at
                    .filter(|(at, _)| *at == self.writes)
                    .map(|(_, unsynced)| (place, unsynced))
            },
        )
    }

    fn settle(&mut self, unsynced: Unsynced) {
        if unsynced == Unsynced::Lost {
            for (key, before) in std::mem::take(&mut self.undo).into_iter().rev() {
                self.set(key, before);
            }
        }
        self.undo.clear();
    }

    fn crash(&mut self, unsynced: Unsynced) {
        self.settle(unsynced);
        self.crash_at = None;
        self.cut_off();
    }

    fn cut_off(&mut self) {
        self.opening += 1;
        self.renew_tenure();
    }

    fn renew_tenure(&mut self) {
        self.tenure.end();
        self.tenure = Tenure::new(self.tenure.epoch + 1, None);
    }
}

/// A simulated disk that outlives the stores opened on it. It syncs only when a receipt or
/// [`Store::close`] demands it, so a missing wait for durability shows as a lost write.
#[derive(Clone)]
pub struct MemoryDisk {
    disk: Arc<Mutex<Disk>>,
    keyring: Arc<Keyring>,
}

impl Default for MemoryDisk {
    fn default() -> Self {
        Self::new()
    }
}

impl MemoryDisk {
    /// An empty disk.
    pub fn new() -> Self {
        Self::holding(BTreeMap::new(), Arc::new(Keyring::in_memory()))
    }

    /// Another disk, on which all that has reached this one is synced.
    pub fn fork(&self) -> Self {
        Self::holding(self.disk.lock().rows.clone(), self.keyring.clone())
    }

    fn holding(rows: BTreeMap<Vec<u8>, Vec<u8>>, keyring: Arc<Keyring>) -> Self {
        let disk = Disk {
            rows,
            undo: Vec::new(),
            opening: 0,
            tenure: Tenure::new(0, None),
            writes: 0,
            crash_at: None,
            ignores_syncs: false,
            full: false,
        };
        Self { disk: Arc::new(Mutex::new(disk)), keyring }
    }

    /// Opens a store on the disk, as a restart would. Any earlier store is cut off from it.
    ///
    /// # Panics
    /// If the writer thread cannot be started.
    pub fn open(&self) -> Store {
        let mut disk = self.disk.lock();
        disk.cut_off();
        let attached = Attached { disk: self.disk.clone(), opening: disk.opening };
        drop(disk);
        let backend = Backend { reader: Arc::new(attached.clone()), writer: Box::new(attached) };
        Store::start(backend, self.keyring.clone(), Arc::default())
            .expect("a store in memory opens")
    }

    /// How many batches have reached the disk, empty ones aside.
    pub fn writes(&self) -> u64 {
        self.disk.lock().writes
    }

    /// Cuts the power in place of the `nth` batch from now, counting from 1.
    pub fn crash_at_write(&self, nth: u64, unsynced: Unsynced) {
        let mut disk = self.disk.lock();
        disk.crash_at = Some((disk.writes + nth, unsynced));
    }

    /// Takes back [`MemoryDisk::crash_at_write`].
    pub fn keep_power(&self) {
        self.disk.lock().crash_at = None;
    }

    /// Cuts the power now. The open store loses its leases, and all its reads and writes fail.
    pub fn crash(&self, unsynced: Unsynced) {
        self.disk.lock().crash(unsynced);
    }

    /// Resolves when the store that is open at this call has crashed, failed or closed.
    pub fn crashed(&self) -> impl Future<Output = ()> + Send + use<> {
        let tenure = self.disk.lock().tenure.clone();
        async move { tenure.ended().await }
    }

    /// Makes the disk acknowledge syncs without doing them, to show that a test would notice.
    pub fn ignore_syncs(&self) {
        self.disk.lock().ignores_syncs = true;
    }

    /// Makes writes fail, until [`MemoryDisk::make_room`].
    pub fn fill_up(&self) {
        self.disk.lock().full = true;
    }

    /// Lets writes succeed again. A store that recovers from a failed one loses all that it had not synced.
    pub fn make_room(&self) {
        self.disk.lock().full = false;
    }
}

#[derive(Clone)]
struct Attached {
    disk: Arc<Mutex<Disk>>,
    opening: u64,
}

fn crashed() -> Error {
    Error::Failed("the power was cut (simulated)".into())
}

impl Attached {
    fn disk(&self) -> Result<MappedMutexGuard<'_, Disk>, Error> {
        MutexGuard::try_map(self.disk.lock(), |disk| (disk.opening == self.opening).then_some(disk))
            .map_err(|_| crashed())
    }
}

#[async_trait]
impl Reader for Attached {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.disk()?.rows.get(key.as_bytes()).cloned())
    }

    async fn scan(&self, scan: Scan, with_values: bool) -> Result<Vec<Row>, Error> {
        self.disk()?.select(&scan, with_values)
    }

    async fn size(&self, scan: Scan) -> Result<u64, Error> {
        let disk = self.disk()?;
        let rows = disk.rows.range::<[u8], _>(scan.bounds());
        let records = rows.filter(|(key, _)| *key != HEADER_KEY.as_bytes());
        let sizes: Vec<_> = scan.select(records.map(|(key, value)| key.len() + value.len()));
        Ok(sizes.iter().sum::<usize>() as u64)
    }

    fn tenure(&self) -> Arc<Tenure> {
        let ended = |_| Tenure::new(0, Some(Instant::now()));
        self.disk().map_or_else(ended, |disk| disk.tenure.clone())
    }
}

impl Writer for Attached {
    fn commit(&mut self, group: &Group<'_>) -> Result<Outcomes, Error> {
        let mut disk = self.disk()?;
        let crash = disk.count(group.requests);
        let (requests, _) =
            group.requests.split_at(crash.map_or(group.requests.len(), |(place, _)| place));
        let group = Group { requests, ..*group };
        let facts = group.look_up(|key| Ok(disk.rows.get(key.as_bytes()).cloned()))?;
        let (changes, outcomes) = group.resolve(&facts)?;
        disk.apply(changes)?;
        match crash {
            Some((_, unsynced)) => {
                disk.crash(unsynced);
                Err(crashed())
            }
            None => Ok(outcomes),
        }
    }

    fn load(&mut self, changes: Changes<'_>) -> Result<(), Error> {
        self.disk()?.apply(changes)
    }

    fn sync(&mut self) -> Result<(), Error> {
        let mut disk = self.disk()?;
        if !disk.ignores_syncs {
            disk.undo.clear();
        }
        Ok(())
    }

    fn recover(&mut self) -> Result<(), Error> {
        let mut disk = self.disk()?;
        disk.check_room()?;
        disk.settle(Unsynced::Lost);
        disk.renew_tenure();
        Ok(())
    }

    fn disk_bytes(&mut self) -> Result<u64, Error> {
        Ok(self.disk()?.rows.iter().map(|(key, value)| (key.len() + value.len()) as u64).sum())
    }

    /// It wastes nothing.
    fn compact(&mut self, ending: Ending) {
        let _ = ending.send(Ok(()));
    }

    fn sync_interval(&self) -> Option<Duration> {
        None
    }

    fn visit(
        &mut self,
        scan: &Scan,
        visitor: &mut dyn FnMut(Row) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let rows = self.disk()?.select(scan, true)?;
        rows.into_iter().try_for_each(visitor)
    }

    fn initialise(
        &mut self,
        header: &dyn Fn() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        Ok(self.disk()?.rows.entry(HEADER_KEY.into()).or_insert(header()?).clone())
    }
}
