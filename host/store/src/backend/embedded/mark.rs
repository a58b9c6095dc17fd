//! The file `synced`, which says how far the last sync came.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The file itself need not be synced: an older mark only asks for less.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub commits: u64,
    /// Blob files are named by their place in the log. All below this one are synced.
    pub next_blob: u64,
    /// An estimate of the log's length after a compaction. It only decides when one is due.
    pub needed_bytes: u64,
}

impl Mark {
    pub(super) fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap_or_default();
        let mut numbers = text.split_whitespace().map(|number| number.parse().unwrap_or(0));
        let mut next = || numbers.next().unwrap_or(0);
        Self { commits: next(), next_blob: next(), needed_bytes: next() }
    }

    pub(super) fn write(self, file: &File) -> io::Result<()> {
        let Self { commits, next_blob, needed_bytes } = self;
        file.write_all_at(
            format!("{commits:020} {next_blob:020} {needed_bytes:020}\n").as_bytes(),
            0,
        )
    }
}
