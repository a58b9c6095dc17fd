//! Turns byte offsets into lines and columns.

use std::sync::OnceLock;

use super::Span;
use crate::{Diagnostic, Excerpt, Location};

/// The distance between checkpoints, which bounds the cost of one look-up even
/// in a document that is all on one line.
const STRIDE: usize = 1024;

/// The most characters on either side of a location that an excerpt shows.
const CONTEXT: usize = 120;

/// A file's name and text.
#[derive(Debug)]
pub(crate) struct Source {
    name: String,
    text: String,
    checkpoints: OnceLock<Vec<Position>>,
}

#[derive(Debug, Clone, Copy)]
struct Position {
    offset: usize,
    line: usize,
    column: usize,
}

const START: Position = Position { offset: 0, line: 1, column: 1 };

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self { name: name.to_owned(), text: text.to_owned(), checkpoints: OnceLock::new() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Gives a finding its location.
    pub fn place(&self, span: Span, mut diagnostic: Diagnostic) -> Diagnostic {
        let Position { offset, line, column } =
            self.seek(|position| position.offset <= span.start as usize);
        let meant = self.text.get(offset..span.end as usize).unwrap_or_default();
        let length = rest_of_line(meant).take(CONTEXT).count().max(1);
        let location = Location { file: self.name.clone(), line, column, length, source: None };
        diagnostic.location = Some(Box::new(location));
        diagnostic
    }

    /// The byte offset of a line and column.
    pub fn offset(&self, line: usize, column: usize) -> usize {
        self.seek(|position| (position.line, position.column) <= (line, column)).offset
    }

    /// The text around a line and column.
    pub fn excerpt(&self, line: usize, column: usize) -> Excerpt {
        let first = column.saturating_sub(CONTEXT).max(1);
        let rest = self.text.get(self.offset(line, first)..).unwrap_or_default();
        Excerpt { column: first, text: rest_of_line(rest).take(2 * CONTEXT).collect() }
    }

    /// The last position that is not past the one sought.
    fn seek(&self, reached: impl Fn(&Position) -> bool) -> Position {
        let checkpoints =
            self.checkpoints.get_or_init(|| self.positions(START).step_by(STRIDE).collect());
        let nearest = checkpoints.partition_point(&reached).saturating_sub(1);
        let from = checkpoints.get(nearest).copied().unwrap_or(START);
        self.positions(from).take_while(reached).last().unwrap_or(from)
    }

    fn positions(&self, from: Position) -> impl Iterator<Item = Position> {
        std::iter::successors(Some(from), |at| {
            let rest = self.text.get(at.offset..)?;
            let c = rest.chars().next()?;
            let offset = at.offset + c.len_utf8();
            Some(if c == '\n' || (c == '\r' && !rest.starts_with("\r\n")) {
                Position { offset, line: at.line + 1, column: 1 }
            } else {
                Position { offset, line: at.line, column: at.column + 1 }
            })
        })
    }
}

fn rest_of_line(text: &str) -> impl Iterator<Item = char> {
    text.chars().take_while(|c| !matches!(c, '\n' | '\r'))
}
