//! Machine code on disk, shared by every process of one user. What is here runs
//! unchecked, so a directory that anyone else can write to is not used.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::Component;

/// Entries that nothing has read for this long go when another is written.
const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
const CODE: &str = "cwasm";
const LOCK: &str = "lock";

/// The place for one component's code, as one engine configuration compiles it.
#[derive(Debug, Clone)]
pub struct Entry {
    directory: PathBuf,
    path: PathBuf,
}

impl Entry {
    pub fn open(directory: &Path, engine: &Engine, digest: &str) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        require_private(directory)?;
        let mut configuration = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut configuration);
        let digest = digest.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = directory.join(format!("{digest}-{:016x}.{CODE}", configuration.finish()));
        Ok(Self { directory: directory.to_owned(), path })
    }

    /// None if the entry is missing, or is not whole.
    pub fn load(&self, engine: &Engine) -> Option<Component> {
        require_private(&self.path).ok()?;
        // SAFETY: only this user can write the file or its directory, and `save`
        // puts nothing there but wasmtime's output, whole and never changed afterwards.
        #[expect(unsafe_code)]
        unsafe { Component::deserialize_file(engine, &self.path) }.ok()
    }

    /// Waits until no other process is compiling this entry. It only saves work:
    /// two that write at once leave a whole file too.
    pub fn lock(&self) -> io::Result<File> {
        let file = File::create(self.path.with_extension(LOCK))?;
        file.lock()?;
        Ok(file)
    }

    pub fn save(&self, code: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(code)?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        self.prune()
    }

    /// A process that has loaded the code keeps it, and any other compiles it again.
    pub fn remove(&self) {
        // Another process may have been first.
        let _ = fs::remove_file(&self.path);
        let _ = fs::remove_file(self.path.with_extension(LOCK));
    }

    fn prune(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.directory)?.flatten() {
            let path = entry.path();
            let read = entry.metadata().and_then(|metadata| metadata.accessed());
            let stale = read.is_ok_and(|read| read.elapsed().is_ok_and(|age| age > RETENTION));
            if stale && path.extension().is_some_and(|kind| kind == CODE || kind == LOCK) {
                // Another process may be pruning too.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn require_private(path: &Path) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    if metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0 {
        return Ok(());
    }
    Err(io::Error::other("another user owns it or can write to it"))
}
