//! How rows lie in sled's tree.
//!
//! sled moves a page of over 128 KiB to a blob file that it does not sync, and when that file is
//! missing it skips the page and keeps the rest of the batch. A page holds some twenty entries. So a
//! long value is cut into pieces small enough for pages to stay in the log, where a batch is atomic.

use sled::{Db, IVec};

use crate::backend::{Row, key_text};
use crate::group::Changes;
use crate::header::HEADER_KEY;
use crate::{Error, Scan};

const PIECE_BYTES: usize = 4000;

/// The first byte of an entry: the value follows, or else the count and the name of its pieces.
const WHOLE: u8 = 0;
const CUT: u8 = 1;

// These are not UTF-8, so they lie outside every range that a caller can name.
pub(super) const COMMITS_KEY: &[u8] = b"\xffcommits";
const PIECES_PREFIX: &[u8] = b"\xffpiece";

/// The keys of an entry's pieces: none if it is whole.
fn pieces(entry: &[u8]) -> impl DoubleEndedIterator<Item = Vec<u8>> + ExactSizeIterator {
    let cut = entry.strip_prefix(&[CUT]).and_then(<[u8]>::split_first_chunk);
    let (count, name) =
        cut.map_or((0, &[][..]), |(count, name)| (u32::from_be_bytes(*count), name));
    (0..count).map(move |number| [PIECES_PREFIX, name, &number.to_be_bytes()].concat())
}

fn value(db: &Db, key: &str, entry: &[u8]) -> Result<Vec<u8>, Error> {
    if let Some(whole) = entry.strip_prefix(&[WHOLE]) {
        return Ok(whole.to_vec());
    }
    pieces(entry).try_fold(Vec::new(), |mut value, piece| {
        let missing = || Error::Damaged(format!("part of the record {key:?} is missing"));
        value.extend_from_slice(&db.get(piece)?.ok_or_else(missing)?);
        Ok(value)
    })
}

pub(super) fn get(db: &Db, key: &str) -> Result<Option<Vec<u8>>, Error> {
    db.get(key)?.map(|entry| value(db, key, &entry)).transpose()
}

pub(super) fn row(db: &Db, key: &[u8], entry: &[u8]) -> Result<Row, Error> {
    let key = key_text(key)?;
    value(db, &key, entry).map(|value| (key, value))
}

/// A row without its value.
pub(super) fn bare_row(_: &Db, key: &[u8], _: &[u8]) -> Result<Row, Error> {
    Ok((key_text(key)?, Vec::new()))
}

/// The length of an entry's value. Only the last of its pieces is read.
fn value_length(db: &Db, entry: &[u8]) -> Result<usize, Error> {
    let mut pieces = pieces(entry);
    let Some(last) = pieces.next_back() else { return Ok(entry.len().saturating_sub(1)) };
    Ok(pieces.len() * PIECE_BYTES + db.get(last)?.map_or(0, |piece| piece.len()))
}

/// The bytes of a record. The header is none.
pub(super) fn size(db: &Db, key: &[u8], entry: &[u8]) -> Result<u64, Error> {
    Ok(if key == HEADER_KEY.as_bytes() { 0 } else { key.len() + value_length(db, entry)? } as u64)
}

/// The number of the latest commit.
pub(super) fn commits(db: &Db) -> Result<u64, Error> {
    Ok(db
        .get(COMMITS_KEY)?
        .and_then(|bytes| (*bytes).try_into().ok())
        .map_or(0, u64::from_be_bytes))
}

/// The changes to sled's entries that make one commit.
#[derive(Default)]
pub(super) struct Edit {
    batch: sled::Batch,
    /// Every key that it changes, but for the count of commits.
    pub keys: Vec<IVec>,
    /// The bytes of keys and values that it adds, less those that it removes.
    pub growth: i64,
}

impl Edit {
    /// The edit that makes `changes` as commit `number`.
    pub(super) fn new(db: &Db, changes: Changes<'_>, number: u64) -> Result<Self, Error> {
        let mut edit = Self::default();
        for prefix in changes.cleared {
            for row in db.range::<&[u8], _>(Scan::prefix(prefix).bounds()) {
                let (key, entry) = row?;
                edit.remove(key, &entry);
            }
        }
        for (key, _) in &changes.rows {
            if let Some(entry) = db.get(key)? {
                edit.remove((*key).into(), &entry);
            }
        }
        for (place, (key, value)) in (0u64..).zip(changes.rows) {
            match value {
                None => {}
                Some(value) if value.len() <= PIECE_BYTES => {
                    edit.insert(key.into(), [&[WHOLE], value.as_slice()].concat().into())
                }
                Some(value) => {
                    let count = value.len().div_ceil(PIECE_BYTES) as u32;
                    let entry = [
                        &[CUT][..],
                        &count.to_be_bytes(),
                        &number.to_be_bytes(),
                        &place.to_be_bytes(),
                    ]
                    .concat();
                    pieces(&entry)
                        .zip(value.chunks(PIECE_BYTES))
                        .for_each(|(piece, bytes)| edit.insert(piece.into(), bytes.into()));
                    edit.insert(key.into(), entry.into());
                }
            }
        }
        edit.batch.insert(COMMITS_KEY, &number.to_be_bytes());
        Ok(edit)
    }

    fn insert(&mut self, key: IVec, value: IVec) {
        self.growth += (key.len() + value.len()) as i64;
        self.keys.push(key.clone());
        self.batch.insert(key, value);
    }

    fn remove(&mut self, key: IVec, entry: &[u8]) {
        self.growth -= (key.len() + entry.len() + pieces(entry).len() * PIECE_BYTES) as i64;
        for key in pieces(entry).map(IVec::from).chain([key]) {
            self.keys.push(key.clone());
            self.batch.remove(key);
        }
    }

    /// Makes the changes, all or none.
    pub(super) fn apply(&mut self, db: &Db) -> Result<(), Error> {
        Ok(db.apply_batch(std::mem::take(&mut self.batch))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_go_with_their_value() {
        let db = sled::Config::new().temporary(true).open().unwrap();
        let long = |byte| Some(vec![byte; 2 * PIECE_BYTES + 1]);
        let steps = [
            (vec![], vec![("a", long(1)), ("b/1", long(2)), ("c", long(3))], 12),
            (vec!["b/"], vec![("a", long(4)), ("c", Some(vec![5]))], 5),
            (vec![], vec![("a", None)], 1),
        ];
        for (number, (cleared, rows, entries)) in (1..).zip(steps) {
            let changes = Changes { cleared, rows: rows.clone() };
            Edit::new(&db, changes, number).unwrap().apply(&db).unwrap();
            assert_eq!((db.len() - 1, commits(&db).unwrap()), (entries, number));
            rows.into_iter().for_each(|(key, value)| assert_eq!(get(&db, key).unwrap(), value));
        }
    }
}
