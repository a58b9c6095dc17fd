//! Files and directories that survive a power cut and that only their owner can read.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Syncs a file's contents, or a directory's entries.
pub(crate) fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a directory and its missing parents, durably and for their owner alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let missing: Vec<_> =
        path.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.is_dir()).collect();
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    missing.into_iter().try_for_each(|dir| sync(parent(dir)))
}

/// Opens a file to read and write, making it if it is missing.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// A private file that appears under its name complete and synced, or not at all.
#[derive(Debug)]
pub struct Draft {
    file: File,
    draft: PathBuf,
    target: PathBuf,
}

impl Draft {
    /// Starts a file beside `target`. Dropping it unfinished removes it.
    pub fn new(target: &Path) -> io::Result<Self> {
        let draft = parent(target).join(format!(".cresset-{:016x}.part", rand::random::<u64>()));
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
        Ok(Self { file, draft, target: target.to_owned() })
    }

    /// Puts the file in place, over any that is there.
    pub fn replace(self) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.draft, &self.target)?;
        sync(parent(&self.target))
    }

    /// Puts the file in place, or fails with `AlreadyExists`.
    pub(crate) fn create(self) -> io::Result<()> {
        self.file.sync_all()?;
        fs::hard_link(&self.draft, &self.target)?;
        sync(parent(&self.target))
    }

    pub(crate) fn holding(target: &Path, text: &str) -> io::Result<Self> {
        create_private_dir(parent(target))?;
        let mut draft = Self::new(target)?;
        draft.write_all(text.as_bytes())?;
        Ok(draft)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // After a rename there is nothing to remove.
        let _ = fs::remove_file(&self.draft);
    }
}
