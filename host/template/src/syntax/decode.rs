//! From a file's bytes to text.

use super::{Source, Span};
use crate::Diagnostic;

/// Decodes UTF-8, UTF-16 or UTF-32, and drops a byte order mark.
///
/// Line ends are left alone: the parsers read LF, CRLF and CR alike. Any other
/// encoding is refused, because a guess could silently change a name or password.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    let broken = |encoding: &str| {
        Diagnostic::error(format!("{name} starts as {encoding}, but is cut off or damaged"))
            .with_help("save it as UTF-8")
    };
    // Without a mark, the zero bytes of the first character (always ASCII) tell the encoding.
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [1..0x80, 0, 0, 0, ..] => {
            utf32(bytes, u32::from_le_bytes).ok_or_else(|| broken("UTF-32"))?
        }
        [0, 0, 0xfe, 0xff, ..] | [0, 0, 0, 1..0x80, ..] => {
            utf32(bytes, u32::from_be_bytes).ok_or_else(|| broken("UTF-32"))?
        }
        [0xff, 0xfe, ..] | [1..0x80, 0, ..] => {
            utf16(bytes, u16::from_le_bytes).ok_or_else(|| broken("UTF-16"))?
        }
        [0xfe, 0xff, ..] | [0, 1..0x80, ..] => {
            utf16(bytes, u16::from_be_bytes).ok_or_else(|| broken("UTF-16"))?
        }
        _ => utf8(name, bytes)?,
    };
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The text of bytes that a byte order mark declares to be UTF-16.
pub(crate) fn decode_utf16(bytes: &[u8]) -> Option<String> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => None,
    }
}

fn utf8(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    let Some(chunk) = bytes.utf8_chunks().next() else { return Ok(String::new()) };
    let Some(byte) = chunk.invalid().first() else { return Ok(chunk.valid().to_owned()) };
    let error = Diagnostic::error(format!("the file is not valid UTF-8 (byte 0x{byte:02X})"))
        .with_help(
            "it may be in a legacy encoding such as Latin-1 or Windows-1252: save it as UTF-8",
        );
    let source = Source::new(name, chunk.valid());
    let end = source.text().len();
    Err(source.place(Span::new(end, end), error))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (units, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Option<String> {
    let (units, []) = bytes.as_chunks() else { return None };
    units.iter().map(|bytes| char::from_u32(unit(*bytes))).collect()
}
