//! How rows lie in sled's tree.
//!
//! sled moves a page of over 128 KiB to a blob file that it does not sync, and when that file is
//! missing it skips the page and keeps the rest of the batch. A page holds some twenty entries. So a
//! long value is cut into pieces small enough for pages to stay in the log, where a batch is atomic.

use sled::{Batch, Db, IVec};

use crate::backend::{Row, key_text};
use crate::group::Changes;
use crate::header::HEADER_KEY;
use crate::{Error, Scan};

const PIECE_BYTES: usize = 4000;

/// The first byte of an entry: the value follows, or else the count and the name of its pieces.
const WHOLE: u8 = 0;
const CUT: u8 = 1;

// These are not UTF-8, so they lie outside every range that a caller can name.
const COMMITS_KEY: &[u8] = b"\xffcommits";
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

pub(super) fn rows<'a>(
    db: &'a Db,
    scan: &Scan,
    with_values: bool,
) -> impl DoubleEndedIterator<Item = Result<Row, Error>> + use<'a> {
    db.range::<&[u8], _>(scan.bounds()).map(move |row| {
        let (key, entry) = row?;
        let key = key_text(&key)?;
        let value = if with_values { value(db, &key, &entry)? } else { Vec::new() };
        Ok((key, value))
    })
}

/// The length of an entry's value. Only the last of its pieces is read.
fn value_length(db: &Db, entry: &[u8]) -> Result<usize, Error> {
    let mut pieces = pieces(entry);
    let Some(last) = pieces.next_back() else { return Ok(entry.len().saturating_sub(1)) };
    Ok(pieces.len() * PIECE_BYTES + db.get(last)?.map_or(0, |piece| piece.len()))
}

pub(super) fn size(db: &Db, scan: &Scan) -> Result<u64, Error> {
    let rows = db.range::<&[u8], _>(scan.bounds());
    let records =
        rows.filter(|row| !row.as_ref().is_ok_and(|(key, _)| **key == *HEADER_KEY.as_bytes()));
    let sizes: Result<Vec<_>, Error> = scan.select(records.map(|row| {
        let (key, entry) = row?;
        Ok((key.len() + value_length(db, &entry)?) as u64)
    }));
    Ok(sizes?.iter().sum())
}

/// The number of the latest commit.
pub(super) fn commits(db: &Db) -> Result<u64, Error> {
    Ok(db
        .get(COMMITS_KEY)?
        .and_then(|bytes| (*bytes).try_into().ok())
        .map_or(0, u64::from_be_bytes))
}

/// The batch that makes `changes` as commit `number`.
pub(super) fn batch(db: &Db, changes: Changes<'_>, number: u64) -> Result<Batch, Error> {
    let mut batch = Batch::default();
    let mut remove = |key: &[u8], entry: IVec| {
        pieces(&entry).for_each(|piece| batch.remove(piece));
        batch.remove(key);
    };
    for prefix in changes.cleared {
        for row in db.range::<&[u8], _>(Scan::prefix(prefix).bounds()) {
            let (key, entry) = row?;
            remove(&key, entry);
        }
    }
    for (key, _) in &changes.rows {
        if let Some(entry) = db.get(key)? {
            remove(key.as_bytes(), entry);
        }
    }
    for (place, (key, value)) in (0u64..).zip(changes.rows) {
        match value {
            None => {}
            Some(value) if value.len() <= PIECE_BYTES => {
                batch.insert(key, [&[WHOLE], value.as_slice()].concat())
            }
            Some(value) => {
                let count = value.len().div_ceil(PIECE_BYTES) as u32;
                let entry =
                    [&[CUT][..], &count.to_be_bytes(), &number.to_be_bytes(), &place.to_be_bytes()]
                        .concat();
                pieces(&entry)
                    .zip(value.chunks(PIECE_BYTES))
                    .for_each(|(piece, bytes)| batch.insert(piece, bytes));
                batch.insert(key, entry);
            }
        }
    }
    batch.insert(COMMITS_KEY, &number.to_be_bytes());
    Ok(batch)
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
            db.apply_batch(batch(&db, Changes { cleared, rows: rows.clone() }, number).unwrap())
                .unwrap();
            assert_eq!((db.len() - 1, commits(&db).unwrap()), (entries, number));
            rows.into_iter().for_each(|(key, value)| assert_eq!(get(&db, key).unwrap(), value));
        }
    }
}
