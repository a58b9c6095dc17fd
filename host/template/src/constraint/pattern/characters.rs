//! The parts of Python's patterns that match one character: literals, escapes and sets.

use std::ops::RangeInclusive;

use super::cursor::{Cursor, Result};
use super::piece::Piece;
use super::translate::Flags;

/// The weight of a class of Unicode, which has hundreds of ranges.
const UNICODE_WEIGHT: usize = 500;
/// The weight of a set that holds characters of every length in UTF-8.
const WIDE_WEIGHT: usize = 10;

/// Code points, or a class such as `\d`, by its letter.
pub(super) enum Member {
    Range(RangeInclusive<u32>),
    Class(char),
}

impl Member {
    pub fn literal(code: impl Into<u32>) -> Self {
        let code = code.into();
        Self::Range(code..=code)
    }

    /// Reads what follows a backslash, where that is no place and no group's number.
    pub fn escaped(cursor: &mut Cursor<'_>) -> Result<Self> {
        let letter = cursor.next().ok_or("it ends in a backslash")?;
        Ok(match letter {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => Self::Class(letter),
            'a' => Self::literal('\x07'),
            'b' => Self::literal('\x08'),
            'f' => Self::literal('\x0c'),
            'n' => Self::literal('\n'),
            'r' => Self::literal('\r'),
            't' => Self::literal('\t'),
            'v' => Self::literal('\x0b'),
            'x' => Self::literal(hexadecimal(cursor, letter, 2)?),
            'u' => Self::literal(hexadecimal(cursor, letter, 4)?),
            'U' => Self::literal(hexadecimal(cursor, letter, 8)?),
            'N' if cursor.eat("{") => {
                let name = cursor.until('}')?;
                let found = unicode_names2::character(name);
                Self::literal(found.ok_or_else(|| format!("no character is named {name:?}"))?)
            }
            '0'..='7' => {
                let digits = format!("{letter}{}", cursor.digits(8, 2));
                let code = u8::from_str_radix(&digits, 8);
                Self::literal(code.map_err(|_| format!("\\{digits} is above \\377"))?)
            }
            _ if letter.is_ascii_alphanumeric() => {
                return Err(format!("\\{letter} is not an escape that Python has here"));
            }
            _ => Self::literal(letter),
        })
    }

    /// Its text inside a set.
    fn text(&self, flags: Flags) -> String {
        match self {
            Self::Class(letter) => class(*letter, flags.ascii),
            Self::Range(range) => {
                let (start, end) = (*range.start(), *range.end());
                // Python lets a pattern name surrogates, which no text here holds.
                let mut parts = vec![(start, end.min(0xd7ff)), (start.max(0xe000), end)];
                if flags.ignore_case && flags.ascii {
                    let letters = [(0x41, 0x5a), (0x61, 0x7a)];
                    let shared = letters.map(|(first, last)| (start.max(first), end.min(last)));
                    let shared = shared.into_iter().filter(|(first, last)| first <= last);
                    parts.extend(shared.map(|(first, last)| (first ^ 0x20, last ^ 0x20)));
                }
                parts.retain(|(first, last)| first <= last);
                parts
                    .iter()
                    .map(|(first, last)| format!(r"\x{{{first:x}}}-\x{{{last:x}}}"))
                    .collect()
            }
        }
    }

    fn weight(&self, flags: Flags) -> usize {
        match self {
            Self::Class('d' | 'D' | 'w' | 'W') if !flags.ascii => UNICODE_WEIGHT,
            Self::Range(range) if *range.end() < 0x80 => 1,
            _ => WIDE_WEIGHT,
        }
    }

    /// The piece that matches it alone.
    pub fn piece(self, flags: Flags) -> Piece {
        if let Self::Range(range) = &self
            && let Some(literal) = char::from_u32(*range.start()).filter(|_| !flags.ignore_case)
        {
            return Piece::single(format!(r"\x{{{:x}}}", u32::from(literal)), 1);
        }
        union(&[self], false, flags)
    }
}

fn hexadecimal(cursor: &mut Cursor<'_>, letter: char, length: usize) -> Result<u32> {
    let digits = cursor.digits(16, length);
    let code = u32::from_str_radix(digits, 16).ok();
    code.filter(|code| digits.len() == length && *code <= u32::from(char::MAX))
        .ok_or_else(|| format!("\\{letter} takes the {length} hexadecimal digits of a character"))
}

/// Python's own classes, which differ from Rust's in marks, numerals and separators.
fn class(letter: char, ascii: bool) -> String {
    let members = match (letter.to_ascii_lowercase(), ascii) {
        ('d', true) => "0-9",
        ('d', false) => r"\d",
        ('s', true) => r"\t-\r\x20",
        ('s', false) => r"\s\x1c-\x1f",
        (_, true) => "0-9A-Za-z_",
        (_, false) => r"\p{L}\p{N}_",
    };
    if letter.is_ascii_uppercase() { format!("[^{members}]") } else { members.to_owned() }
}

pub(super) fn dot(flags: Flags) -> Piece {
    Piece::single(if flags.dot_all { "(?s:.)" } else { r"[^\n]" }.to_owned(), WIDE_WEIGHT)
}

/// Reads a set, after its opening bracket.
pub(super) fn set(cursor: &mut Cursor<'_>, flags: Flags) -> Result<Piece> {
    let member = |cursor: &mut Cursor<'_>| match cursor.next().ok_or("a [ is not closed")? {
        '\\' => Member::escaped(cursor),
        other => Ok(Member::literal(other)),
    };
    let (is_negated, mut members) = (cursor.eat("^"), Vec::new());
    while members.is_empty() || !cursor.eat("]") {
        let first = member(cursor)?;
        if cursor.rest().starts_with("-]") || !cursor.eat("-") {
            members.push(first);
            continue;
        }
        match (first, member(cursor)?) {
            (Member::Range(from), Member::Range(to)) if from.start() <= to.end() => {
                members.push(Member::Range(*from.start()..=*to.end()));
            }
            _ => return Err("a range must lead from one character to a later one".into()),
        }
    }
    Ok(union(&members, is_negated, flags))
}

fn union(members: &[Member], is_negated: bool, flags: Flags) -> Piece {
    let inside: String = members.iter().map(|member| member.text(flags)).collect();
    let text = match (inside.is_empty(), is_negated) {
        (true, true) => "(?s:.)".to_owned(),
        (true, false) => r"[^\s\S]".to_owned(),
        (false, true) => format!("[^{inside}]"),
        (false, false) => format!("[{inside}]"),
    };
    let weights = members.iter().map(|member| member.weight(flags));
    let piece = Piece::single(text, weights.sum::<usize>() + usize::from(is_negated) * WIDE_WEIGHT);
    if flags.ignore_case && !flags.ascii { piece.within("(?i:") } else { piece }
}
