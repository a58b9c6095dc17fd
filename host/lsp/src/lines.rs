//! Turns byte offsets into the protocol's positions, which count UTF-16 units, and back.

use lsp_types::{Position, Range};

pub struct Lines {
    pub text: String,
    starts: Vec<usize>,
}

impl Lines {
    pub fn new(text: String) -> Self {
        let ends_line = |&(at, end): &(usize, &str)| end == "\n" || !text[at..].starts_with("\r\n");
        let ends = text.match_indices(['\n', '\r']).filter(ends_line);
        Self { starts: [0].into_iter().chain(ends.map(|(at, _)| at + 1)).collect(), text }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The offsets of a line, without its end.
    pub fn span(&self, line: usize) -> std::ops::Range<usize> {
        let start = |line| self.starts.get(line).copied().unwrap_or(self.text.len());
        let (start, next) = (start(line), start(line.saturating_add(1)));
        start..start + self.text[start..next].trim_end_matches(['\n', '\r']).len()
    }

    pub fn line(&self, line: usize) -> &str {
        &self.text[self.span(line)]
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset).saturating_sub(1)
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.line_of(offset);
        let before = self.text.get(self.span(line).start..offset).unwrap_or_default();
        Position::new(line as u32, before.encode_utf16().count() as u32)
    }

    pub fn range(&self, span: std::ops::Range<usize>) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    /// A position past the end of its line means that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let (span, mut units) = (self.span(line as usize), 0);
        let mut characters = self.text[span.clone()].char_indices();
        let past = characters.find(|(_, it)| {
            units += it.len_utf16();
            units > character as usize
        });
        past.map_or(span.end, |(at, _)| span.start + at)
    }

    /// The offset of a diagnostic's line and column, which count characters from 1.
    pub fn offset_of_column(&self, line: usize, column: usize) -> usize {
        let span = self.span(line.saturating_sub(1));
        let found = self.text[span.clone()].char_indices().nth(column.saturating_sub(1));
        found.map_or(span.end, |(at, _)| span.start + at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_utf_16_units_after_any_line_end() {
        let lines = Lines::new("a\r\n\u{1f600}é x\rb\n".to_owned());
        let x = lines.text.find('x').unwrap();
        assert_eq!(
            (lines.position(x), lines.offset(Position::new(1, 4))),
            (Position::new(1, 4), x)
        );
        assert_eq!(lines.offset_of_column(2, 4), x);
        assert_eq!([lines.line(0), lines.line(2), lines.line(9)], ["a", "b", ""]);
        assert_eq!(lines.offset(Position::new(0, 99)), 1);
    }
}
