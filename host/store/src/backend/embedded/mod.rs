//! The embedded back end: sled in a directory, with the syncs and checks that sled leaves out.
//!
//! ```text
//! lock     held by the process that has the store open
//! format   written once the store exists; read before sled may touch anything
//! synced   how far the last sync came
//! data/    sled's files
//! ```
//!
//! sled takes a damaged log for a torn one, and silently opens with less in it, or with nothing.
//! So every commit stores a counter, and `synced` says what that must at least be.

mod layout;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::RwLock;

use super::{Backend, Reader, Row, Writer, missing_header};
use crate::files::{self, Draft};
use crate::group::{Changes, Group, Outcomes};
use crate::header::{HEADER_KEY, check_format};
use crate::lease::Tenure;
use crate::store::blocking;
use crate::{Error, FORMAT, Scan};

const SYNC_INTERVAL: Duration = Duration::from_millis(200);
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

/// Commits take the write lock, because sled's iterators would otherwise see half of one.
#[derive(Clone)]
struct Database {
    sled: Arc<RwLock<Option<sled::Db>>>,
    tenure: Arc<Tenure>,
}

fn if_open(sled: &Option<sled::Db>) -> Result<&sled::Db, Error> {
    sled.as_ref().ok_or(Error::Closed)
}

impl Database {
    fn with<T>(&self, read: impl FnOnce(&sled::Db) -> Result<T, Error>) -> Result<T, Error> {
        read(if_open(&self.sled.read())?)
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&sled::Db) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let database = self.clone();
        blocking(move || database.with(read)).await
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
        self.read(move |sled| layout::get(sled, &key)).await
    }

    async fn scan(&self, scan: Scan, with_values: bool) -> Result<Vec<Row>, Error> {
        self.read(move |sled| scan.select(layout::rows(sled, &scan, with_values))).await
    }

    async fn size(&self, scan: Scan) -> Result<u64, Error> {
        self.read(move |sled| layout::size(sled, &scan)).await
    }

    fn tenure(&self) -> Arc<Tenure> {
        self.tenure.clone()
    }
}

/// The contents of `synced`. The file itself is not synced: an older mark only asks for less.
#[derive(Clone, Copy, Default)]
struct Mark {
    commits: u64,
    /// Blob files are named by their place in the log. All below this one are synced.
    next_blob: u64,
}

impl Mark {
    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap_or_default();
        let mut numbers = text.split_whitespace().map(|number| number.parse().unwrap_or(0));
        Self { commits: numbers.next().unwrap_or(0), next_blob: numbers.next().unwrap_or(0) }
    }

    fn write(self, file: &File) -> io::Result<()> {
        file.write_all_at(format!("{:020} {:020}\n", self.commits, self.next_blob).as_bytes(), 0)
    }
}

struct Embedded {
    database: Database,
    dir: PathBuf,
    log: File,
    commits: u64,
    synced: Mark,
    mark_file: File,
    lock: File,
}

/// Whether the directory holds a store.
fn exists(dir: &Path) -> bool {
    dir.join("format").exists()
}

pub(crate) fn open(dir: &Path, cache_bytes: u64) -> Result<Backend, Error> {
    check_format_file(dir)?;
    files::create_private_dir(dir).map_err(Error::io("create", dir))?;
    let lock = lock(&dir.join("lock"))?;
    let (data, mark_path) = (dir.join("data"), dir.join("synced"));
    let log_path = data.join("db");
    if exists(dir) {
        // sled is about to write a snapshot that points into whatever a killed process left unsynced.
        files::sync(&log_path)
            .map_err(|error| Error::Damaged(format!("{}: {error}", log_path.display())))?;
    }
    let sled = open_sled(&data, cache_bytes)?;
    let commits = layout::commits(&sled)?;
    let synced = Mark::read(&mark_path);
    if commits < synced.commits.max(exists(dir).into()) {
        return Err(Error::Damaged(format!(
            "{} has lost writes that were on disk",
            data.display()
        )));
    }
    let database =
        Database { sled: Arc::new(RwLock::new(Some(sled))), tenure: Tenure::new(0, None) };
    let writer = Embedded {
        database: database.clone(),
        dir: dir.to_owned(),
        log: File::open(&log_path).map_err(Error::io("open", &log_path))?,
        commits,
        synced,
        mark_file: files::open_private(&mark_path).map_err(Error::io("open", &mark_path))?,
        lock,
    };
    Ok(Backend { reader: Arc::new(database), writer: Box::new(writer) })
}

fn check_format_file(dir: &Path) -> Result<(), Error> {
    let path = dir.join("format");
    match fs::read(&path) {
        Ok(bytes) => match String::from_utf8_lossy(&bytes).trim().parse() {
            Ok(format) => check_format(format),
            Err(_) => Err(Error::Damaged(format!("{} holds no format number", path.display()))),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(Error::io("read", &path)(error)),
    }
}

fn lock(path: &Path) -> Result<File, Error> {
    let file = files::open_private(path).map_err(Error::io("open", path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::Locked),
        Err(TryLockError::Error(error)) => Err(Error::io("lock", path)(error)),
    }
}

fn open_sled(data: &Path, cache_bytes: u64) -> Result<sled::Db, Error> {
    let deadline = Instant::now() + SLED_LOCK_WAIT;
    loop {
        let open = || {
            sled::Config::new().path(data).cache_capacity(cache_bytes).flush_every_ms(None).open()
        };
        let unreadable = |_| Error::Damaged(format!("{} cannot be read", data.display()));
        match std::panic::catch_unwind(open).map_err(unreadable)? {
            Err(sled::Error::Io(error)) if error.to_string().contains("could not acquire lock") => {
                if Instant::now() > deadline {
                    return Err(Error::Locked);
                }
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(sled::Error::Io(error)) => return Err(Error::io("open", data)(error)),
            opened => return Ok(opened?),
        }
    }
}

impl Embedded {
    /// The layout keeps values out of blob files, but an index of very long keys can still need one.
    fn sync_blobs(&self) -> io::Result<u64> {
        let blobs = self.dir.join("data/blobs");
        let mut next_blob = self.synced.next_blob;
        for entry in fs::read_dir(&blobs)? {
            let entry = entry?;
            let number = entry.file_name().to_str().and_then(|name| name.parse::<u64>().ok());
            let Some(number) = number.filter(|number| *number >= self.synced.next_blob) else {
                continue;
            };
            match files::sync(&entry.path()) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => next_blob = next_blob.max(number.saturating_add(1)),
            }
        }
        if next_blob > self.synced.next_blob {
            files::sync(&blobs)?;
        }
        Ok(next_blob)
    }

    /// The last step of making a store. Until then, a crash leaves one that is simply made again.
    fn write_format_file(&self) -> io::Result<()> {
        files::sync(&self.dir.join("data/conf"))?;
        files::sync(&self.dir.join("data"))?;
        Draft::holding(&self.dir.join("format"), &format!("{FORMAT}\n"))?.replace()
    }
}

impl Writer for Embedded {
    fn commit(&mut self, group: &Group<'_>) -> Result<Outcomes, Error> {
        let facts = group.look_up(|key| self.database.with(|sled| layout::get(sled, key)))?;
        let (changes, outcomes) = group.resolve(&facts)?;
        self.load(changes)?;
        Ok(outcomes)
    }

    fn load(&mut self, changes: Changes<'_>) -> Result<(), Error> {
        if changes.is_empty() {
            return Ok(());
        }
        self.commits += 1;
        let batch = self.database.with(|sled| layout::batch(sled, changes, self.commits))?;
        Ok(if_open(&self.database.sled.write())?.apply_batch(batch)?)
    }

    fn sync(&mut self) -> Result<(), Error> {
        if self.commits == self.synced.commits {
            return Ok(());
        }
        // Blobs first, so that the log never points at one that is not there.
        let next_blob = self.sync_blobs().map_err(Error::io("sync", &self.dir))?;
        // On Linux this hands the log to the disk, but does not wait for the disk to keep it.
        self.database.with(|sled| Ok(sled.flush()?))?;
        self.log.sync_data().map_err(Error::io("sync", &self.dir))?;
        self.synced = Mark { commits: self.commits, next_blob };
        self.synced.write(&self.mark_file).map_err(Error::io("write in", &self.dir))
    }

    fn sync_interval(&self) -> Option<Duration> {
        Some(SYNC_INTERVAL)
    }

    fn visit(
        &mut self,
        scan: &Scan,
        visitor: &mut dyn FnMut(Row) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.database.with(|sled| layout::rows(sled, scan, true).try_for_each(|row| visitor(row?)))
    }

    fn initialise(
        &mut self,
        header: &dyn Fn() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        if self.commits == 0 {
            self.load(Changes::header(header()?))?;
        }
        if !exists(&self.dir) {
            self.sync()?;
            self.write_format_file().map_err(Error::io("write in", &self.dir))?;
        }
        self.database.with(|sled| layout::get(sled, HEADER_KEY))?.ok_or_else(missing_header)
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.database.sled.write().take();
        // Closing the file would not be enough while a child that is being started has a copy of it.
        let _ = self.lock.unlock();
    }
}
