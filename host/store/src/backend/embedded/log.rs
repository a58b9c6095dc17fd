//! Commits to sled's log and syncs it, with the checks that sled leaves out.
//!
//! sled takes a damaged log for a torn one, and silently opens with less in it, or with nothing.
//! So every commit stores a counter, and the [`Mark`] says what that must at least be.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sled::IVec;

use super::data::{self, Data, Folders, if_open};
use super::database::Database;
use super::layout::{self, Edit};
use super::mark::Mark;
use super::room;
use crate::files::{self, Draft};
use crate::group::Changes;
use crate::header::check_format;
use crate::{Error, FORMAT};

/// The format that a directory's store has, or None if it holds no store.
pub(super) fn format(dir: &Path) -> Result<Option<u32>, Error> {
    let path = dir.join("format");
    match fs::read(&path) {
        Ok(bytes) => match String::from_utf8_lossy(&bytes).trim().parse() {
            Ok(format) => check_format(format).map(|()| Some(format)),
            Err(_) => Err(Error::Damaged(format!("{} holds no format number", path.display()))),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", &path)(error)),
    }
}

/// How far an open log has come.
struct Tip {
    file: File,
    commits: u64,
    needed_bytes: u64,
    synced: Mark,
}

/// Opens the live folder, unless it has lost writes that were synced.
fn open_live(dir: &Path, live: &Data, cache_bytes: u64) -> Result<(sled::Db, Tip), Error> {
    let (path, exists) = (live.log(), format(dir)?.is_some());
    if exists {
        // sled is about to write a snapshot that points into whatever a killed process left unsynced.
        files::sync(&path)
            .map_err(|error| Error::Damaged(format!("{}: {error}", path.display())))?;
    }
    let sled = live.open(cache_bytes)?;
    let (commits, synced) = (layout::commits(&sled)?, Mark::read(&dir.join("synced")));
    if commits < synced.commits.max(exists.into()) {
        let live = live.0.display();
        return Err(Error::Damaged(format!("{live} has lost writes that were on disk")));
    }
    let file = File::open(&path).map_err(Error::io("open", &path))?;
    Ok((sled, Tip { file, commits, needed_bytes: synced.needed_bytes, synced }))
}

/// The writer's end of an open store.
pub(super) struct Log {
    pub database: Database,
    pub dir: PathBuf,
    pub folders: Folders,
    cache_bytes: u64,
    mark_file: File,
    tip: Tip,
}

impl Log {
    /// The directory must be locked.
    pub(super) fn open(dir: &Path, cache_bytes: u64) -> Result<Self, Error> {
        let (folders, mark_path) = (Folders::new(dir), dir.join("synced"));
        folders.settle()?;
        let (sled, tip) = open_live(dir, &folders.live, cache_bytes)?;
        let mark_file = files::open_private(&mark_path).map_err(Error::io("open", &mark_path))?;
        let database = Database::new(sled);
        Ok(Self { database, dir: dir.to_owned(), folders, cache_bytes, mark_file, tip })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tip.commits == 0
    }

    pub(super) fn length(&self) -> Result<u64, Error> {
        Ok(self.tip.file.metadata().map_err(Error::io("examine", &self.dir))?.len())
    }

    /// About how long it would be after a compaction.
    pub(super) fn needed_bytes(&self) -> u64 {
        self.tip.needed_bytes
    }

    /// Returns the keys in sled that have changed.
    pub(super) fn commit(&mut self, changes: Changes<'_>) -> Result<Vec<IVec>, Error> {
        self.tip.commits += 1;
        let mut edit = self.database.with(|sled| Edit::new(sled, changes, self.tip.commits))?;
        let slot = self.database.sled.write();
        self.database.long_reads.note(&edit.keys);
        edit.apply(if_open(&slot)?)?;
        self.tip.needed_bytes = self.tip.needed_bytes.saturating_add_signed(edit.growth);
        Ok(edit.keys)
    }

    pub(super) fn sync(&mut self) -> Result<(), Error> {
        let Tip { commits, needed_bytes, synced, .. } = self.tip;
        if commits == synced.commits {
            return Ok(());
        }
        // Blobs first, so that the log never points at one that is not there.
        let blobs = self.folders.live.sync_blobs(synced.next_blob);
        let next_blob = blobs.map_err(Error::io("sync", &self.dir))?;
        // On Linux this hands the log to the disk, but does not wait for the disk to keep it.
        self.database.with(|sled| Ok(sled.flush()?))?;
        self.tip.file.sync_data().map_err(Error::io("sync", &self.dir))?;
        self.mark(Mark { commits, next_blob, needed_bytes })
    }

    fn mark(&mut self, mark: Mark) -> Result<(), Error> {
        self.tip.synced = mark;
        mark.write(&self.mark_file).map_err(Error::io("write in", &self.dir))
    }

    /// Has earlier releases refuse the directory. It is also the last step of making a store: until
    /// then, a crash leaves one that is simply made again.
    pub(super) fn write_format(&self) -> Result<(), Error> {
        let write = || -> io::Result<()> {
            files::sync(&self.folders.live.0.join("conf"))?;
            files::sync(&self.folders.live.0)?;
            Draft::holding(&self.dir.join("format"), &format!("{FORMAT}\n"))?.replace()
        };
        write().map_err(Error::io("write in", &self.dir))
    }

    /// Closes sled, and opens it again after `between`. Reads wait meanwhile, and if it fails they
    /// fail too.
    fn reopen(&mut self, between: impl FnOnce(&Self) -> Result<(), Error>) -> Result<(), Error> {
        let database = self.database.clone();
        let mut slot = database.sled.write();
        data::close(std::mem::replace(&mut *slot, Err(Error::Closed)));
        let closed = self.folders.live.wait_until_closed().and_then(|()| between(self));
        let opened =
            closed.and_then(|()| open_live(&self.dir, &self.folders.live, self.cache_bytes));
        *slot = opened.map(|(sled, tip)| {
            self.tip = tip;
            sled
        });
        if_open(&slot).map(drop)
    }

    /// Goes back to what the disk holds, once that takes writes.
    pub(super) fn recover(&mut self) -> Result<(), Error> {
        room::probe(&self.dir, self.length()?)?;
        self.reopen(|log| {
            // After a failed sync, Linux keeps what never reached the disk in its cache, as if it had.
            #[cfg(target_os = "linux")]
            rustix::fs::fadvise(&log.tip.file, 0, None, rustix::fs::Advice::DontNeed)
                .map_err(|error| Error::io("read", &log.dir)(error.into()))?;
            log.database.long_reads.note_any_change();
            log.folders.settle()
        })?;
        self.database.begin_tenure();
        Ok(())
    }

    /// Puts a complete, synced copy in the place of the live folder, which becomes the spare one.
    /// Up to the last step, a crash or an error leads back to the original.
    pub(super) fn switch_to_copy(&mut self) -> Result<(), Error> {
        self.sync()?;
        // The copy numbers its blobs afresh.
        self.mark(Mark { next_blob: 0, ..self.tip.synced })?;
        self.mark_file.sync_data().map_err(Error::io("sync", &self.dir))?;
        self.reopen(|Self { folders, .. }| {
            folders.live.move_to(&folders.original)?;
            folders.spare.move_to(&folders.live)
        })?;
        self.folders.original.move_to(&self.folders.spare)?;
        self.tip.needed_bytes = self.length()?;
        self.mark(Mark { needed_bytes: self.tip.needed_bytes, ..self.tip.synced })
    }

    pub(super) fn close(&self) {
        data::close(std::mem::replace(&mut *self.database.sled.write(), Err(Error::Closed)));
    }
}
