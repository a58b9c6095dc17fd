//! Turns the bytes of a user's file into text, in the same way for every kind of file, and
//! measures JSON.

pub mod json;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The limit for a file of settings, keys or certificates.
pub const SETTINGS_BYTES: usize = 4 << 20;

/// Bytes that are in some other encoding, or damaged.
#[derive(Debug, thiserror::Error)]
#[error("line {} is not valid {encoding}; {}", before.split('\n').count(), Self::ADVICE)]
pub struct NotText {
    /// What they were read as.
    pub encoding: &'static str,
    /// The text up to the first character that could not be read.
    pub before: String,
}

impl NotText {
    /// What the user can do about it.
    pub const ADVICE: &str =
        "it may be in a legacy encoding such as Latin-1 or Windows-1252: save it as UTF-8";
}

/// Reads UTF-8, or the UTF-16 that a byte order mark declares, and drops the mark. No other
/// encoding is guessed at, because a wrong guess could silently change a name or a password.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, encoding, true) => {
            let before = text.chars().take_while(|c| *c != char::REPLACEMENT_CHARACTER).collect();
            Err(NotText { encoding: encoding.name(), before })
        }
    }
}

/// The text of a file of up to `limit` bytes. The error does not name the file.
pub fn read(path: &Path, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let message = format!("it is larger than {limit} bytes");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    decode(&bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// A parser's complaint about a line, counted from 1, with a cause that is easy to overlook in it.
pub fn with_cause(complaint: impl Display, text: &str, line: usize) -> String {
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let cause = if line.contains('\u{a0}') {
        "; the line holds a no-break space (U+00A0)"
    } else if line.split_whitespace().any(|word| word.starts_with("//") || word.starts_with("/*")) {
        "; this format has no comment that starts with // or /*"
    } else if line.contains('\t') {
        "; the line holds a tab"
    } else {
        ""
    };
    format!("{complaint}{cause}")
}
