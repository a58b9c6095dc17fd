//! A folder of sled's files: opening it, closing it, and putting another in its place.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::{Error, files};

/// sled's threads keep its own lock for a moment after it is dropped.
const SLED_LOCK_WAIT: Duration = Duration::from_secs(10);

impl From<sled::Error> for Error {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(error) => Error::Failed(error.to_string()),
            other => Error::Damaged(other.to_string()),
        }
    }
}

/// An open sled, or why there is none.
pub(super) type Slot = Result<sled::Db, Error>;

pub(super) fn if_open(slot: &Slot) -> Result<&sled::Db, Error> {
    slot.as_ref().map_err(Error::clone)
}

/// Drops what may hold a sled, which panics if its last sync fails. Nothing relies on that sync.
pub(super) fn close<T>(sled: T) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(sled)));
}

#[derive(Clone)]
pub(super) struct Data(pub PathBuf);

impl Data {
    pub(super) fn log(&self) -> PathBuf {
        self.0.join("db")
    }

    /// sled's cleaning thread stays off. It overwrites old pages without syncing their new copies
    /// first, and it gives back only the end of the log.
    pub(super) fn open(&self, cache_bytes: u64) -> Result<sled::Db, Error> {
        self.wait_until_closed()?;
        self.remove_torn_snapshots().map_err(Error::io("open", &self.0))?;
        let open = || {
            sled::Config::new()
                .path(&self.0)
                .cache_capacity(cache_bytes)
                .flush_every_ms(None)
                .open()
        };
        let unreadable = |_| Error::Damaged(format!("{} cannot be read", self.0.display()));
        match catch_unwind(open).map_err(unreadable)? {
            Err(sled::Error::Io(error)) if error.to_string().contains("could not acquire lock") => {
                Err(Error::Locked)
            }
            Err(sled::Error::Io(error)) => Err(Error::io("open", &self.0)(error)),
            opened => Ok(opened?),
        }
    }

    /// Waits until no thread of a dropped sled can touch the files any more.
    pub(super) fn wait_until_closed(&self) -> Result<(), Error> {
        let Ok(log) = File::open(self.log()) else { return Ok(()) };
        let deadline = Instant::now() + SLED_LOCK_WAIT;
        loop {
            match log.try_lock() {
                Ok(()) => return log.unlock().map_err(Error::io("unlock", &self.0)),
                Err(TryLockError::Error(error)) => return Err(Error::io("lock", &self.0)(error)),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                    return Err(Error::Locked);
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }

    /// sled writes a snapshot as it opens. If a kill or a full disk cuts that off, it would take
    /// the rest for a damaged snapshot, and never open again.
    fn remove_torn_snapshots(&self) -> io::Result<()> {
        let is_torn = |path: &PathBuf| path.extension().is_some_and(|it| it == "generating");
        entries(&self.0)?.into_iter().filter(is_torn).try_for_each(fs::remove_file)
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        Ok([entries(&self.0.join("blobs"))?, entries(&self.0)?].concat())
    }

    /// Makes all of a closed folder survive a power cut.
    pub(super) fn sync(&self) -> Result<(), Error> {
        let sync = || self.files()?.iter().chain([&self.0]).try_for_each(|path| files::sync(path));
        sync().map_err(Error::io("sync", &self.0))
    }

    pub(super) fn disk_bytes(&self) -> Result<u64, Error> {
        let files = self.files().map_err(Error::io("read", &self.0))?;
        Ok(files.iter().filter_map(|path| path.metadata().ok()).map(|it| it.blocks() * 512).sum())
    }

    /// Syncs the blob files from a number on, and gives the first number after them. The layout
    /// keeps values out of blob files, but an index of very long keys can still need one.
    pub(super) fn sync_blobs(&self, from: u64) -> io::Result<u64> {
        let (blobs, mut next) = (self.0.join("blobs"), from);
        for path in entries(&blobs)? {
            let number = path.file_name().and_then(|name| name.to_str()?.parse::<u64>().ok());
            let Some(number) = number.filter(|number| *number >= from) else { continue };
            match files::sync(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => next = next.max(number.saturating_add(1)),
            }
        }
        if next > from {
            files::sync(&blobs)?;
        }
        Ok(next)
    }

    pub(super) fn remove(&self) -> Result<(), Error> {
        match fs::remove_dir_all(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(Error::io("remove", &self.0)),
        }
    }

    /// Renames the folder, durably.
    pub(super) fn move_to(&self, target: &Self) -> Result<(), Error> {
        let rename = fs::rename(&self.0, &target.0);
        rename
            .and_then(|()| files::sync(files::parent(&self.0)))
            .map_err(Error::io("rename", &self.0))
    }
}

/// Nothing for a folder that does not exist.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.path())).collect(),
    }
}

/// The folders of one store.
pub(super) struct Folders {
    pub live: Data,
    /// A copy in the making, or what it has replaced. It can always be removed.
    pub spare: Data,
    /// Exists while a copy is taking the place of the live folder. Until it is gone, it is the truth.
    pub original: Data,
}

impl Folders {
    pub(super) fn new(dir: &Path) -> Self {
        let [live, spare, original] = ["data", "data.new", "data.old"].map(|it| Data(dir.join(it)));
        Self { live, spare, original }
    }

    /// Undoes whatever part of a compaction was cut off.
    pub(super) fn settle(&self) -> Result<(), Error> {
        if self.original.0.exists() {
            self.live.wait_until_closed()?;
            self.live.remove()?;
            self.original.move_to(&self.live)?;
        }
        self.spare.remove()
    }
}
