//! Compresses values with Zstandard.
//!
//! Most records are too short to repeat themselves, so each is compressed as if it followed a
//! dictionary of the words that records commonly have. The dictionary is part of the stored
//! format. Its bytes must never change: a better one needs a new kind of envelope.

use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};

const DICTIONARY: &[u8] = include_bytes!("dictionary.txt");
const LEVEL: i32 = 3;

/// A shorter value, such as an id, has nothing to gain.
pub(crate) const MIN_BYTES: usize = 64;

// Loading the dictionary costs more than a record does, so each thread does it once.
thread_local! {
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> =
        RefCell::new(Compressor::with_dictionary(LEVEL, DICTIONARY).ok());
    static DECOMPRESSOR: RefCell<Option<Decompressor<'static>>> =
        RefCell::new(Decompressor::with_dictionary(DICTIONARY).ok());
}

/// None if that would not make the value shorter.
pub(crate) fn compress(value: &[u8]) -> Option<Vec<u8>> {
    if value.len() < MIN_BYTES {
        return None;
    }
    let compressed = COMPRESSOR.with_borrow_mut(|it| it.as_mut()?.compress(value).ok());
    compressed.filter(|compressed| compressed.len() < value.len())
}

/// The input must have been authenticated, since the length that it states is allocated.
pub(crate) fn decompress(compressed: &[u8]) -> Option<Vec<u8>> {
    let length = zstd::zstd_safe::get_frame_content_size(compressed).ok()??.try_into().ok()?;
    DECOMPRESSOR.with_borrow_mut(|it| it.as_mut()?.decompress(compressed, length).ok())
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_dictionary_is_the_one_that_stores_were_written_with() {
        assert_eq!(
            hex::encode(Sha256::digest(DICTIONARY)),
            "f6b1342ed504ca7fddab8056100a3c9c7ab28dfaa55a6e772753a28472859cbf"
        );
    }

    #[test]
    fn a_short_record_shrinks_to_less_than_half() {
        let event = br#"{"sequence":4,"time":"2026-12-31T19:08:58.517072626Z","stack_id":"01a2cd81-5fc7-712d-8848-42511a00d9eb","stack_name":"web","resource":null,"physical_id":"01a2cd81-5fc7-712d-8848-42511a00d9eb","status":{"action":"CREATE","state":"COMPLETE"},"reason":"Stack CREATE completed successfully"}"#;
        let compressed = compress(event).unwrap();
        assert!(compressed.len() < event.len() / 2, "{} bytes", compressed.len());
        assert_eq!(decompress(&compressed).unwrap(), event);
    }
}
