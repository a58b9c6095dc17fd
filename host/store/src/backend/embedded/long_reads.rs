//! Reads a long range without holding up commits.
//!
//! A read and a commit exclude each other, and every project's work waits for commits. So a long
//! read lets go between its pages. If a commit changes its range meanwhile, it starts again and
//! holds on to the end, since it must show the range as it was at one instant.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use sled::{Db, IVec};

use super::data::{Slot, if_open};
use crate::{Error, Scan};

/// How long a read keeps a commit waiting.
const PAGE_TIME: Duration = Duration::from_millis(1);

/// Turns a key and its entry into what the caller wants of them.
pub(super) type Take<T> = fn(&Db, &[u8], &[u8]) -> Result<T, Error>;

/// The ranges that are being read.
#[derive(Default)]
pub(super) struct LongReads(Mutex<Vec<Weak<Reading>>>);

struct Reading {
    scan: Scan,
    is_changed: AtomicBool,
}

impl LongReads {
    /// Call it with the keys of each commit, before the write lock is let go.
    pub(super) fn note(&self, keys: &[IVec]) {
        self.mark(|scan| keys.iter().any(|key| scan.holds(key)));
    }

    /// The same for a recovery, which may undo any commit.
    pub(super) fn note_any_change(&self) {
        self.mark(|_| true);
    }

    fn mark(&self, is_changed: impl Fn(&Scan) -> bool) {
        for reading in self.0.lock().iter().filter_map(Weak::upgrade) {
            reading.is_changed.fetch_or(is_changed(&reading.scan), Relaxed);
        }
    }

    /// The range as it was at one instant.
    pub(super) fn at_once<T>(
        &self,
        sled: &RwLock<Slot>,
        scan: &Scan,
        take: Take<T>,
    ) -> Result<Vec<T>, Error> {
        let reading = Arc::new(Reading { scan: scan.clone(), is_changed: false.into() });
        let (mut rest, mut taken) = (Some(scan.clone()), Vec::new());
        while let Some(page) = &rest {
            let slot = sled.read();
            if reading.is_changed.load(Relaxed) {
                taken.clear();
                read_page(if_open(&slot)?, scan, take, &mut taken, Duration::MAX)?;
                break;
            }
            let is_first = taken.is_empty();
            rest = read_page(if_open(&slot)?, page, take, &mut taken, PAGE_TIME)?;
            if is_first && rest.is_some() {
                let mut all = self.0.lock();
                all.retain(|other| other.strong_count() > 0);
                all.push(Arc::downgrade(&reading));
            }
        }
        Ok(taken)
    }
}

/// The range, of which each page is from another instant.
pub(super) fn in_pages<T>(
    sled: &RwLock<Slot>,
    scan: &Scan,
    take: Take<T>,
) -> Result<Vec<T>, Error> {
    let (mut rest, mut taken) = (Some(scan.clone()), Vec::new());
    while let Some(page) = &rest {
        rest = read_page(if_open(&sled.read())?, page, take, &mut taken, PAGE_TIME)?;
    }
    Ok(taken)
}

/// Reads at least one entry, and gives what is left of the scan when the time is up.
fn read_page<T>(
    db: &Db,
    scan: &Scan,
    take: Take<T>,
    taken: &mut Vec<T>,
    time: Duration,
) -> Result<Option<Scan>, Error> {
    let (began, mut entries) = (Instant::now(), db.range::<&[u8], _>(scan.bounds()));
    for count in 1..=scan.limit {
        let entry = if scan.reverse { entries.next_back() } else { entries.next() };
        let Some((key, entry)) = entry.transpose()? else { break };
        taken.push(take(db, &key, &entry)?);
        if began.elapsed() > time {
            return Ok(Some(scan.rest(&key, count)));
        }
    }
    Ok(None)
}
