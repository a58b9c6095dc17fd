//! Decides when the log is replaced by a copy without its waste, and sees that through.

use std::fs::File;
use std::time::{Duration, Instant};

use sled::IVec;

use super::copy::Copying;
use super::layout;
use super::log::{self, Log};
use super::room::{self, Activity, SMALL_STORE_BYTES};
use crate::backend::Ending;
use crate::header::{HEADER_KEY, Header};
use crate::{Error, FORMAT};

/// A store is idle once it has had no commit for this long.
const IDLE: Duration = Duration::from_secs(2);
/// How often the writer looks whether the copy is ready.
const POLL: Duration = Duration::from_millis(10);
/// The pause after a compaction that failed, as for lack of room.
const RETRY: Duration = Duration::from_secs(60);

pub(super) struct Compactor {
    copying: Option<Copying>,
    /// Those who asked for the compaction that is under way.
    askers: Vec<Ending>,
    last_commit: Instant,
    not_before: Instant,
}

impl Compactor {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self { copying: None, askers: Vec::new(), last_commit: now, not_before: now }
    }

    pub(super) fn note_commit(&mut self, keys: Vec<IVec>) {
        self.last_commit = Instant::now();
        if let Some(copying) = &self.copying {
            copying.note(keys);
        }
    }

    /// A copy that is under way may hold what has been deleted since, so it begins again.
    pub(super) fn ask(&mut self, log: &Log, ending: Ending) {
        self.copying = None;
        self.askers.push(ending);
        self.begin(log);
    }

    /// See [`Writer::tidy`](crate::backend::Writer::tidy). A command is never idle, so a small store
    /// is also compacted as it closes.
    pub(super) fn tidy(
        &mut self,
        log: &mut Log,
        is_closing: bool,
    ) -> Result<Option<Instant>, Error> {
        let (length, needed, now) = (log.length()?, log.needed_bytes(), Instant::now());
        if is_closing && needed > SMALL_STORE_BYTES {
            return Ok(None);
        }
        if self.copying.is_none() {
            if !room::is_wasteful(length, needed, Activity::Idle) {
                return Ok(None);
            }
            let busy = Activity::Busy(room::free_bytes(&log.dir)?);
            let is_urgent = is_closing || room::is_wasteful(length, needed, busy);
            let due = self.not_before.max(if is_urgent { now } else { self.last_commit + IDLE });
            if due > now {
                return Ok(Some(due));
            }
            if !is_migrated(log)? {
                return Ok(None);
            }
            self.begin(log);
        }
        if let Some(copying) = self.copying.take_if(|it| is_closing || it.is_ready()) {
            match copying.finish() {
                Ok(()) => self.switch(log, length)?,
                Err(error) => self.give_up(log, &error),
            }
        }
        Ok(Some(Instant::now() + POLL))
    }

    fn begin(&mut self, log: &Log) {
        let start = || {
            room::check_free(&log.dir, log.needed_bytes())?;
            // An earlier release would not know what to make of a compaction that was cut off.
            if log::format(&log.dir)? != Some(FORMAT) {
                log.write_format()?;
            }
            Copying::start(log.database.clone(), log.folders.spare.clone())
        };
        match start() {
            Ok(copying) => self.copying = Some(copying),
            Err(error) => self.give_up(log, &error),
        }
    }

    fn switch(&mut self, log: &mut Log, before: u64) -> Result<(), Error> {
        // Whatever is wrong with the copy, the original is whole, and a recovery finds it.
        let failed = |error| Error::Failed(format!("its compaction was cut off ({error})"));
        self.not_before = Instant::now() + RETRY;
        log.switch_to_copy().map_err(failed)?;
        self.not_before = Instant::now();
        tracing::debug!(before, after = log.needed_bytes(), "compacted the store");
        // Freeing a large file's blocks takes long. It falls to whoever closes the file last.
        let old = File::open(log.folders.spare.log()).ok().filter(|_| self.askers.is_empty());
        self.end(&log.folders.spare.remove());
        let _ = std::thread::Builder::new().name("store-free".into()).spawn(move || drop(old));
        Ok(())
    }

    fn give_up(&mut self, log: &Log, cause: &Error) {
        tracing::warn!(error = %cause, "could not compact the store");
        self.not_before = Instant::now() + RETRY;
        self.stop(log, cause);
    }

    /// Ends a compaction, if one is under way, and frees the space of its copy.
    pub(super) fn stop(&mut self, log: &Log, cause: &Error) {
        self.copying = None;
        // The next opening tries again.
        let _ = log.folders.spare.wait_until_closed().and_then(|()| log.folders.spare.remove());
        self.end(&Err(cause.clone()));
    }

    fn end(&mut self, outcome: &Result<(), Error>) {
        self.askers.drain(..).for_each(|asker| drop(asker.send(outcome.clone())));
    }
}

/// Until then, the release that wrote the store may still want it.
fn is_migrated(log: &Log) -> Result<bool, Error> {
    let header = log.database.with(|sled| layout::get(sled, HEADER_KEY))?;
    Ok(Header::parse(&header.unwrap_or_default())?.format == FORMAT)
}
