//! Copies the live entries into a fresh sled, on a thread of its own, while commits go on.
//!
//! The writer notes the keys that it changes, and those are copied again. Only the last few of them
//! keep it waiting.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use sled::{Db, IVec};

use super::data::{self, Data};
use super::database::Database;
use super::layout::COMMITS_KEY;
use super::packer::Packer;
use super::room;
use crate::{Error, files};

/// How many entries are read at once. Commits wait meanwhile.
const PAGE: usize = 128;
const CACHE_BYTES: u64 = 1 << 20;
/// The thread hands over when at most this many keys are left, or when writes outrun it this often.
const FEW_KEYS: usize = 256;
const MAX_ROUNDS: usize = 8;

struct Job {
    source: Database,
    target: Data,
    changed: Mutex<BTreeSet<IVec>>,
    is_abandoned: AtomicBool,
}

/// A copy in the making. Dropping it stops its thread, and leaves its folder to be removed.
pub(super) struct Copying {
    job: Arc<Job>,
    thread: Option<JoinHandle<Result<Db, Error>>>,
}

impl Copying {
    pub(super) fn start(source: Database, target: Data) -> Result<Self, Error> {
        let (changed, is_abandoned) = Default::default();
        let job = Arc::new(Job { source, target, changed, is_abandoned });
        let (thread, shared) = (std::thread::Builder::new().name("store-copy".into()), job.clone());
        let thread = thread.spawn(move || shared.run());
        let thread = thread.map_err(Error::io("begin to write", &job.target.0))?;
        Ok(Self { job, thread: Some(thread) })
    }

    /// Call it after each commit.
    pub(super) fn note(&self, keys: Vec<IVec>) {
        self.job.changed.lock().extend(keys);
    }

    /// Whether [`Copying::finish`] would be quick.
    pub(super) fn is_ready(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Leaves the copy equal to its source, closed and synced. Nothing may be committed meanwhile.
    pub(super) fn finish(mut self) -> Result<(), Error> {
        let copy = self.thread.take().and_then(|thread| thread.join().ok());
        let copy =
            copy.ok_or_else(|| Error::Failed("copying it stopped unexpectedly".into()))??;
        self.job.copy_changed(&copy)?;
        // Last, so that a copy that has it has everything.
        if let Some(commits) = self.job.source.with(|sled| Ok(sled.get(COMMITS_KEY)?))? {
            copy.insert(COMMITS_KEY, commits)?;
        }
        self.job.close(copy)
    }
}

impl Drop for Copying {
    fn drop(&mut self) {
        self.job.is_abandoned.store(true, Ordering::Relaxed);
        data::close(self.thread.take().map(JoinHandle::join));
    }
}

impl Job {
    fn run(&self) -> Result<Db, Error> {
        self.target.wait_until_closed()?;
        self.target.remove()?;
        let copy = self.target.open(CACHE_BYTES)?;
        let copied = self.copy_all(&copy)?;
        // The first opening reads the whole log. After it, the writer's will not have to.
        self.close(copy)?;
        let copy = self.target.open(CACHE_BYTES)?;
        if copy.iter().try_fold(0, |count, entry| entry.map(|_| count + 1))? != copied {
            return Err(Error::Failed("its copy is incomplete".into()));
        }
        for _ in 0..MAX_ROUNDS {
            if self.copy_changed(&copy)? <= FEW_KEYS {
                break;
            }
        }
        Ok(copy)
    }

    fn may_go_on(&self) -> Result<(), Error> {
        if self.is_abandoned.load(Ordering::Relaxed) {
            return Err(Error::Closed);
        }
        room::check_free(files::parent(&self.target.0), 0)
    }

    /// Returns how many entries it has copied.
    fn copy_all(&self, copy: &Db) -> Result<usize, Error> {
        let mut packer = Packer::new(copy, self.source.with(|sled| Ok(sled.size_on_disk()?))?)?;
        let (mut from, mut count) = (Bound::Unbounded, 0);
        loop {
            self.may_go_on()?;
            let page: Vec<(IVec, IVec)> = self.source.with(|sled| {
                let rest = sled.range::<IVec, _>((from.clone(), Bound::Unbounded));
                Ok(rest.take(PAGE).collect::<Result<_, _>>()?)
            })?;
            let Some((last, _)) = page.last() else { return packer.pack().map(|()| count) };
            from = Bound::Excluded(last.clone());
            for (key, value) in page.into_iter().filter(|(key, _)| **key != *COMMITS_KEY) {
                packer.insert(key, value)?;
                count += 1;
            }
        }
    }

    /// Returns how many keys had changed.
    fn copy_changed(&self, copy: &Db) -> Result<usize, Error> {
        let keys = Vec::from_iter(std::mem::take(&mut *self.changed.lock()));
        for page in keys.chunks(PAGE) {
            self.may_go_on()?;
            let values: Vec<_> =
                self.source.with(|sled| page.iter().map(|key| Ok(sled.get(key)?)).collect())?;
            for (key, value) in page.iter().zip(values) {
                match value {
                    Some(value) => copy.insert(key, value)?,
                    None => copy.remove(key)?,
                };
            }
        }
        Ok(keys.len())
    }

    fn close(&self, copy: Db) -> Result<(), Error> {
        copy.flush()?;
        data::close(copy);
        self.target.wait_until_closed()?;
        self.target.sync()
    }
}
