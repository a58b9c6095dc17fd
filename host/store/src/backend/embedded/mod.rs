//! The embedded back end: sled in a directory.
//!
//! ```text
//! lock       held by the process that has the store open
//! format     written once the store exists; read before sled may touch anything
//! synced     how far the last sync came
//! data/      sled's files
//! data.new/  during a compaction, the copy
//! data.old/  the original, while the copy takes its place
//! ```

mod compaction;
mod copy;
mod data;
mod database;
mod layout;
mod log;
mod long_reads;
mod mark;
mod packer;
mod room;

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::compaction::Compactor;
use self::log::Log;
use super::{Backend, Ending, Row, Writer, missing_header};
use crate::group::{Changes, Group, Outcomes};
use crate::header::HEADER_KEY;
use crate::{Error, Scan, files};

const SYNC_INTERVAL: Duration = Duration::from_millis(200);

struct Embedded {
    log: Log,
    compactor: Compactor,
    lock: File,
}

pub(crate) fn open(dir: &Path, cache_bytes: u64) -> Result<Backend, Error> {
    log::format(dir)?;
    files::create_private_dir(dir).map_err(Error::io("create", dir))?;
    let lock = lock(&dir.join("lock"))?;
    let log = Log::open(dir, cache_bytes)?;
    let reader = Arc::new(log.database.clone());
    Ok(Backend { reader, writer: Box::new(Embedded { log, compactor: Compactor::new(), lock }) })
}

fn lock(path: &Path) -> Result<File, Error> {
    let file = files::open_private(path).map_err(Error::io("open", path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::Locked),
        Err(TryLockError::Error(error)) => Err(Error::io("lock", path)(error)),
    }
}

impl Embedded {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.log.database.with(|sled| layout::get(sled, key))
    }
}

impl Writer for Embedded {
    fn commit(&mut self, group: &Group<'_>) -> Result<Outcomes, Error> {
        let (changes, outcomes) = group.resolve(&group.look_up(|key| self.get(key))?)?;
        self.load(changes)?;
        Ok(outcomes)
    }

    fn load(&mut self, changes: Changes<'_>) -> Result<(), Error> {
        if !changes.is_empty() {
            self.compactor.note_commit(self.log.commit(changes)?);
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<(), Error> {
        self.log.sync()
    }

    fn recover(&mut self) -> Result<(), Error> {
        self.log.recover()
    }

    fn disk_bytes(&mut self) -> Result<u64, Error> {
        self.log.folders.live.disk_bytes()
    }

    fn compact(&mut self, ending: Ending) {
        self.compactor.ask(&self.log, ending);
    }

    fn tidy(&mut self, is_closing: bool) -> Result<Option<Instant>, Error> {
        self.compactor.tidy(&mut self.log, is_closing)
    }

    fn stop_tidying(&mut self, cause: &Error) {
        self.compactor.stop(&self.log, cause);
    }

    fn sync_interval(&self) -> Option<Duration> {
        Some(SYNC_INTERVAL)
    }

    fn visit(
        &mut self,
        scan: &Scan,
        visitor: &mut dyn FnMut(Row) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.log.database.with(|sled| {
            sled.range::<&[u8], _>(scan.bounds()).try_for_each(|entry| {
                let (key, entry) = entry?;
                visitor(layout::row(sled, &key, &entry)?)
            })
        })
    }

    fn initialise(
        &mut self,
        header: &dyn Fn() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        if self.log.is_empty() {
            self.load(Changes::header(header()?))?;
        }
        if log::format(&self.log.dir)?.is_none() {
            self.sync()?;
            self.log.write_format()?;
        }
        self.get(HEADER_KEY)?.ok_or_else(missing_header)
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.compactor.stop(&self.log, &Error::Closed);
        self.log.close();
        // Closing the file would not be enough while a child that is being started has a copy of it.
        let _ = self.lock.unlock();
    }
}
