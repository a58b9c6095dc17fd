//! The state on disk: a header, then one line of JSON for each transaction. A process locks the
//! directory, reads what others have added, and appends. A line without its end is what a killed
//! process left, and is dropped. Nothing is synced: the log outlives processes, not power cuts.

use std::borrow::Cow;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::db::{Change, Db};
use crate::Error;

const HEADER: &[u8] = b"cresset simulated cloud, format 1\n";

/// The log is rewritten once it holds this many changes more than twice the live rows.
const SLACK: usize = 200;

pub(super) struct Log {
    path: PathBuf,
    lock: File,
    /// Holding it open keeps its inode number from being reused.
    file: Option<File>,
    inode: u64,
    length: u64,
    changes: usize,
}

/// The right to read and write the log, until dropped.
pub(super) struct Turn<'a>(&'a mut Log);

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> Error + '_ {
    |source| Error::Io { path: path.to_owned(), source }
}

impl Log {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let lock =
            fs::create_dir_all(dir).and_then(|()| open(&dir.join("lock"))).map_err(failed(dir))?;
        Ok(Self { path: dir.join("cloud.log"), lock, file: None, inode: 0, length: 0, changes: 0 })
    }

    /// Waits for the lock, and brings `db` up to date.
    pub fn take_turn(&mut self, db: &mut Db) -> Result<Turn<'_>, Error> {
        self.lock.lock().map_err(failed(&self.path))?;
        let turn = Turn(self);
        let news = turn.0.read_news(db).map_err(failed(&turn.0.path))?;
        turn.0.replay(&news, db)?;
        Ok(turn)
    }

    /// The whole lines that this process has not seen. Empties `db` if the file is another one.
    fn read_news(&mut self, db: &mut Db) -> io::Result<Vec<u8>> {
        let same = fs::metadata(&self.path)
            .is_ok_and(|now| now.ino() == self.inode && now.len() >= self.length);
        let file = match &mut self.file {
            Some(file) if same => file,
            slot => {
                let file = open(&self.path)?;
                (self.inode, self.length, self.changes) = (file.metadata()?.ino(), 0, 0);
                *db = Db::default();
                slot.insert(file)
            }
        };
        if file.metadata()?.len() == 0 {
            file.write_all_at(HEADER, 0)?;
        }
        let unread = file.metadata()?.len().saturating_sub(self.length);
        let mut news = vec![0; usize::try_from(unread).map_err(io::Error::other)?];
        file.read_exact_at(&mut news, self.length)?;
        let whole = news.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        // A file with no header is not ours to shorten.
        if whole < news.len() && (self.length > 0 || news.starts_with(HEADER)) {
            file.set_len(self.length + whole as u64)?;
            news.truncate(whole);
        }
        Ok(news)
    }

    fn replay(&mut self, news: &[u8], db: &mut Db) -> Result<(), Error> {
        let damaged = |problem: String| Error::Damaged { path: self.path.clone(), problem };
        for line in news.split_inclusive(|byte| *byte == b'\n') {
            if self.length > 0 {
                let changes: Vec<Change> = serde_json::from_slice(line)
                    .map_err(|error| damaged(format!("at byte {}: {error}", self.length)))?;
                self.changes += changes.len();
                for (table, id, row) in changes {
                    db.replace(&table, &id, row.map(Cow::into_owned));
                }
            } else if line != HEADER {
                return Err(damaged("it is not in this version's format".into()));
            }
            self.length += line.len() as u64;
        }
        Ok(())
    }

    fn write(&mut self, changes: &[Change]) -> io::Result<()> {
        let mut line = serde_json::to_vec(changes)?;
        line.push(b'\n');
        self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.write_all_at(&line, self.length)?;
        self.length += line.len() as u64;
        self.changes += changes.len();
        Ok(())
    }

    fn compact(&mut self, db: &Db) -> io::Result<()> {
        let draft = self.path.with_extension("new");
        let file = open(&draft)?;
        file.set_len(0)?;
        let mut writer = BufWriter::new(file);
        writer.write_all(HEADER)?;
        for change in db.contents() {
            serde_json::to_writer(&mut writer, &[change])?;
            writer.write_all(b"\n")?;
        }
        let file = writer.into_inner()?;
        let written = file.metadata()?;
        fs::rename(&draft, &self.path)?;
        (self.inode, self.length, self.changes) = (written.ino(), written.len(), db.row_count());
        self.file = Some(file);
        Ok(())
    }
}

impl Turn<'_> {
    /// Writes what has changed in `db`.
    pub fn append(&mut self, db: &Db) -> Result<(), Error> {
        let (log, changes) = (&mut *self.0, db.changes());
        if changes.is_empty() {
            return Ok(());
        }
        let is_bloated = log.changes > 2 * db.row_count() + SLACK;
        let written = if is_bloated { log.compact(db) } else { log.write(&changes) };
        written.map_err(failed(&log.path))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // Should this fail, the lock still goes with the process.
        let _ = self.0.lock.unlock();
    }
}
