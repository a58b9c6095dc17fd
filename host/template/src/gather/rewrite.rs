//! Replaces file names in a document's text, and finds the way back to the original.

use std::ops::Range;

use serde_json::Value;

use crate::syntax::{Source, Span};
use crate::{Diagnostic, Location};

/// A file as it was read, and as it is sent.
#[derive(Debug)]
pub(super) struct Rewritten {
    original: Source,
    sent: Source,
    /// For each replacement, its range in the sent text and in the original.
    edits: Vec<(Range<usize>, Range<usize>)>,
}

impl Rewritten {
    /// Puts a new name at each span. Every line keeps its number.
    pub fn new(original: Source, mut names: Vec<(Span, String)>) -> Self {
        names.sort();
        names.dedup_by_key(|(span, _)| *span);
        let text = original.text();
        let (mut sent, mut edits, mut copied) = (String::new(), Vec::new(), 0);
        for (span, name) in names {
            let old = without_anchor(text, span.range());
            let (Some(before), Some(replaced)) =
                (text.get(copied..old.start), text.get(old.clone()))
            else {
                continue;
            };
            sent.push_str(before);
            let start = sent.len();
            sent.push_str(&Value::from(name).to_string());
            sent.extend(replaced.matches('\n'));
            copied = old.end;
            edits.push((start..sent.len(), old));
        }
        sent.push_str(text.get(copied..).unwrap_or_default());
        Self { sent: Source::new("", &sent), original, edits }
    }

    pub fn text(&self) -> &str {
        self.sent.text()
    }

    /// Moves a diagnostic from a place in the sent text to that place in the original.
    pub fn relocate(&self, at: &Location, diagnostic: Diagnostic) -> Diagnostic {
        let back = |column: usize| self.original_offset(self.sent.offset(at.line, column));
        let span = Span::new(back(at.column), back(at.column.saturating_add(at.length)));
        with_excerpt(&self.original, self.original.place(span, diagnostic))
    }

    fn original_offset(&self, offset: usize) -> usize {
        match self.edits.iter().rfind(|(sent, _)| sent.start <= offset) {
            Some((sent, original)) if offset < sent.end => original.start,
            Some((sent, original)) => original.end + (offset - sent.end),
            None => offset,
        }
    }
}

pub(super) fn with_excerpt(source: &Source, mut diagnostic: Diagnostic) -> Diagnostic {
    if let Some(at) = &mut diagnostic.location {
        at.source = Some(source.excerpt(at.line, at.column));
    }
    diagnostic
}

/// A scalar's span starts at its anchor or tag, which must stay.
fn without_anchor(text: &str, range: Range<usize>) -> Range<usize> {
    let mut rest = text.get(range.clone()).unwrap_or_default();
    while rest.starts_with(['&', '!']) {
        rest = rest.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
    }
    range.end - rest.len()..range.end
}
