//! Fills a new sled so that its log holds little else.
//!
//! sled writes each page some five times as it fills, so a plain copy is mostly waste. It does move
//! live pages out of sparse segments and reuse those, but only one page each time that it rewrites
//! another, and that never catches up. So after each burst of entries a tiny page is rewritten over
//! and over. The burst's pages then move side by side, and the next burst reuses their space.

use sled::{Db, IVec, Tree};

use crate::Error;

/// sled rewrites a page after this many changes to it.
const CHANGES_PER_REWRITE: u8 = 10;

/// A page has eight entries or more, and sled may come to it twice.
const ENTRIES_PER_TURN: usize = 4;
/// sled takes a segment for finished only some flushes after it is full.
const TURNS_PER_FLUSH: usize = 50;

/// The bytes of a burst. A short one leaves more segments half full, and a long one leaves more
/// free space in the end.
const BURST_BYTES: (u64, u64) = (256 << 10, 1536 << 10);

pub(super) struct Packer<'a> {
    copy: &'a Db,
    /// The tiny page's tree. Nothing reads it, and the next copy leaves it behind.
    crank: Tree,
    /// The entries and bytes of the current burst.
    entries: usize,
    bytes: usize,
    burst: usize,
}

impl<'a> Packer<'a> {
    pub(super) fn new(copy: &'a Db, source_bytes: u64) -> Result<Self, Error> {
        let burst = (source_bytes / 16).clamp(BURST_BYTES.0, BURST_BYTES.1) as usize;
        Ok(Self { copy, crank: copy.open_tree("crank")?, entries: 0, bytes: 0, burst })
    }

    pub(super) fn insert(&mut self, key: IVec, value: IVec) -> Result<(), Error> {
        (self.entries, self.bytes) = (self.entries + 1, self.bytes + key.len() + value.len());
        self.copy.insert(key, value)?;
        if self.bytes >= self.burst { self.pack() } else { Ok(()) }
    }

    /// Ends a burst.
    pub(super) fn pack(&mut self) -> Result<(), Error> {
        for turn in 0..self.entries / ENTRIES_PER_TURN + TURNS_PER_FLUSH {
            if turn % TURNS_PER_FLUSH == 0 {
                self.copy.flush()?;
            }
            for change in 0..CHANGES_PER_REWRITE {
                self.crank.insert([], &[change])?;
            }
        }
        (self.entries, self.bytes) = (0, 0);
        Ok(())
    }
}
