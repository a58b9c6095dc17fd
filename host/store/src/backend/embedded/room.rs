//! Whether the disk has room, and whether the log wastes enough of it to be compacted.

use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::{Error, files};

const MIB: u64 = 1 << 20;

/// What a copy leaves free for the writes that go on beside it.
const MARGIN_BYTES: u64 = 4 * MIB;

/// The most live data that a closing store still compacts. Its command waits for that.
pub(super) const SMALL_STORE_BYTES: u64 = 48 * MIB;

/// What a store is doing when it thinks of a compaction.
#[derive(Clone, Copy)]
pub(super) enum Activity {
    Idle,
    /// With so many bytes free on its disk.
    Busy(u64),
}

/// Whether a log of this length is worth compacting to about `needed`. A copy writes some six times
/// what it keeps, so a busy store lets its waste grow well past that, where the disk has room.
pub(super) fn is_wasteful(length: u64, needed: u64, activity: Activity) -> bool {
    let tolerated = match activity {
        Activity::Idle => needed / 4 + 2 * MIB,
        Activity::Busy(free) => (3 * needed + 256 * MIB).min(free / 8).max(needed / 2 + 4 * MIB),
    };
    length.saturating_sub(needed) > tolerated
}

pub(super) fn free_bytes(dir: &Path) -> Result<u64, Error> {
    let disk = rustix::fs::statvfs(dir).map_err(|error| Error::io("examine", dir)(error.into()))?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Fails if a copy could not take this much more without putting the store's own writes at risk.
pub(super) fn check_free(dir: &Path, bytes: u64) -> Result<(), Error> {
    if free_bytes(dir)? < bytes.saturating_add(MARGIN_BYTES) {
        let dir = dir.display();
        return Err(Error::Refused(format!(
            "the disk of {dir} has no room for a copy of the store"
        )));
    }
    Ok(())
}

/// Fails unless a log of this length could be opened again and then grow. Only a real write shows
/// that, whatever the cause: a full disk, a quota, a limit on a file's size, or a faulty device.
pub(super) fn probe(dir: &Path, length: u64) -> Result<(), Error> {
    let path = dir.join("probe");
    let write = || -> io::Result<()> {
        let (file, chunk) = (files::open_private(&path)?, vec![0x5a; 1 << 16]);
        fs::remove_file(&path)?;
        // Three of sled's segments, and its snapshot.
        let wanted = length..length + 3 * MIB / 2 + (length / 64).min(16 * MIB);
        wanted.step_by(chunk.len()).try_for_each(|offset| file.write_all_at(&chunk, offset))?;
        file.sync_data()
    };
    write().map_err(Error::io("write in", dir))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_store_keeps_its_waste_only_while_the_disk_has_room() {
        let is_due = |activity| is_wasteful(130 * MIB, 30 * MIB, activity);
        assert!(!is_due(Activity::Busy(10_000 * MIB)));
        assert!(is_due(Activity::Busy(500 * MIB)) && is_due(Activity::Idle));
        assert!(is_wasteful(400 * MIB, 30 * MIB, Activity::Busy(u64::MAX)));
    }
}
