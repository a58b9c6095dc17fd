//! JSON with spans. It is read apart from YAML because the two disagree on
//! `1e3`, on tabs and on escaped surrogate pairs.

use super::builder::Builder;
use super::causes::{self, is_invisible};
use super::scalar::{self, Reading};
use super::{Kind, Node, Placed, Span};
use crate::Diagnostic;

pub(super) enum Failure {
    /// The text is not JSON. It may still be YAML.
    Syntax(Placed),
    /// A comment or an odd space stands between its parts. YAML would take that for part of a key
    /// or a value.
    Stray(Placed),
    Limit(Placed),
}

pub(super) fn read(text: &str, builder: Builder<'_>) -> Result<(Node, Vec<Placed>), Failure> {
    let mut reader = Reader { text, at: 0, builder };
    reader.value()?;
    match reader.peek() {
        None => Ok(reader.builder.finish()),
        Some(_) => Err(reader.expected("the end of the text")),
    }
}

/// Whether text was meant to be JSON: it opens a map with a quoted key, if comments are passed over.
pub(super) fn is_meant(text: &str) -> bool {
    past_strays(text).strip_prefix('{').is_some_and(|rest| past_strays(rest).starts_with('"'))
}

fn past_strays(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || is_invisible(&c));
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text.split_once(end).map_or("", |(_, rest)| rest);
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    builder: Builder<'a>,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = bytes.get(self.at) {
            self.at += 1;
        }
        bytes.get(self.at).copied()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Failure {
        let (here, rest) = (Span::new(self.at, self.at), self.rest());
        let invalid = |cause| Diagnostic::error(format!("invalid JSON: {cause}"));
        if rest.starts_with("//") || rest.starts_with("/*") {
            let error = invalid("it cannot hold a comment".to_owned());
            Failure::Stray((here, error.with_help("remove it, or write the file as YAML")))
        } else if let Some(odd) = rest.chars().next().filter(is_invisible) {
            let error = invalid(format!("here is {}", causes::name(odd)));
            Failure::Stray((here, error.with_help(causes::remedy(odd))))
        } else {
            Failure::Syntax((here, invalid(format!("expected {what}"))))
        }
    }

    /// The builder refuses to open more levels than the limit, which bounds this recursion.
    fn value(&mut self) -> Result<(), Failure> {
        let first = self.peek();
        let here = Span::new(self.at, self.at + 1);
        match first {
            Some(b'[') => {
                self.builder.open_list(here, None).map_err(Failure::Limit)?;
                self.members(b']', Self::value)
            }
            Some(b'{') => {
                self.builder.open_map(here, None).map_err(Failure::Limit)?;
                self.members(b'}', Self::entry)
            }
            Some(b'"') => self.string(),
            _ => self.word(),
        }
    }

    fn members(
        &mut self,
        close: u8,
        member: fn(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.at += 1;
        if !self.take(close) {
            member(self)?;
            while !self.take(close) {
                if !self.take(b',') {
                    return Err(self.expected(&format!("',' or '{}'", char::from(close))));
                }
                member(self)?;
            }
        }
        self.builder.close(Span::new(0, self.at).end).map_err(Failure::Limit)
    }

    fn entry(&mut self) -> Result<(), Failure> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        self.string()?;
        if !self.take(b':') {
            return Err(self.expected("':'"));
        }
        self.value()
    }

    fn string(&mut self) -> Result<(), Failure> {
        let rest = self.rest();
        let (mut end, mut plain) = (1, true);
        loop {
            match rest.as_bytes().get(end) {
                Some(b'"') => break,
                Some(b'\\') => (end, plain) = (end + 2, false),
                Some(b' '..) => end += 1,
                Some(b'\t') => return Err(self.expected("\\t in place of the tab in this string")),
                _ => return Err(self.expected("this string to end on its line")),
            }
        }
        let kind = if plain {
            self.builder.text(&rest[1..end])
        } else {
            let text: String = serde_json::from_str(&rest[..=end])
                .map_err(|_| self.expected("valid escapes in this string"))?;
            self.builder.text(&text)
        };
        self.scalar(end + 1, kind)
    }

    fn word(&mut self) -> Result<(), Failure> {
        let rest = self.rest();
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let word = &rest[..rest.bytes().take_while(in_word).count()];
        let Reading { kind, warning } = match word {
            "null" => Kind::Null.into(),
            "true" => Kind::Bool(true).into(),
            "false" => Kind::Bool(false).into(),
            _ => scalar::json_number(word).ok_or_else(|| self.expected("a value"))?,
        };
        if let Some(warning) = warning {
            self.builder.warn(Span::new(self.at, self.at + word.len()), warning);
        }
        self.scalar(word.len(), kind)
    }

    fn scalar(&mut self, length: usize, kind: Kind) -> Result<(), Failure> {
        let span = Span::new(self.at, self.at + length);
        self.at += length;
        self.builder.scalar(span, kind, None).map_err(Failure::Limit)
    }
}
