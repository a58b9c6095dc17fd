//! From a file's bytes to text.

use cresset_text::NotText;

use super::{Source, Span};
use crate::Diagnostic;

/// The text of a template or an environment, or an error at the first byte that is none.
///
/// Line ends are left alone: the parsers read LF, CRLF and CR alike.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    cresset_text::decode(bytes).map_err(|NotText { encoding, before }| {
        let error = Diagnostic::error(format!("the file is not valid {encoding}"));
        let source = Source::new(name, &before);
        let end = source.text().len();
        source.place(Span::new(end, end), error.with_help(NotText::ADVICE))
    })
}
