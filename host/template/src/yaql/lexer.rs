//! Splits an expression into tokens.

use super::value::Val;
use super::{Diagnostic, Result};

#[derive(Debug, Clone)]
pub(super) enum Token<'a> {
    Literal(Val),
    /// A bare word, which is a string or a key.
    Word(&'a str),
    /// A name with the `(` that directly follows it.
    Function(&'a str),
    /// What follows a `$`.
    Variable(&'a str),
    Symbol(&'static str),
    End,
}

/// Longer ones first.
const SYMBOLS: [&str; 23] = [
    "?.", "=~", "!~", ">=", "<=", "!=", "=>", "->", ".", "+", "-", "*", "/", ">", "<", "=", "(",
    ")", "[", "]", "{", "}", ",",
];
const WORD_OPERATORS: [&str; 5] = ["and", "or", "not", "in", "mod"];

/// The tokens, each with the offset at which it starts.
pub(super) fn tokenize(text: &str) -> Result<Vec<(Token<'_>, usize)>> {
    let mut tokens = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n']);
        let offset = text.len() - rest.len();
        if rest.is_empty() {
            return Ok(tokens);
        }
        let (token, length) = next(rest).ok_or_else(|| unexpected(text, offset))?;
        tokens.push((token, offset));
        rest = &rest[length..];
    }
}

pub(super) fn unexpected(text: &str, offset: usize) -> Diagnostic {
    let (before, rest) = text.split_at_checked(offset).unwrap_or((text, ""));
    if rest.is_empty() {
        return Diagnostic::error("the expression ends too early");
    }
    let (position, near) = (before.chars().count() + 1, rest.chars().take(16).collect::<String>());
    Diagnostic::error(format!(
        "the expression has a syntax error at character {position}, near {near:?}"
    ))
}

fn word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

fn next(rest: &str) -> Option<(Token<'_>, usize)> {
    let name = word(rest);
    match rest.chars().next()? {
        '$' => Some((Token::Variable(word(&rest[1..])), 1 + word(&rest[1..]).len())),
        mark @ ('\'' | '"' | '`') => string(rest, mark),
        '0'..='9' => {
            let fraction = rest[name.len()..].strip_prefix('.').map(word).unwrap_or_default();
            if !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit()) {
                let length = name.len() + 1 + fraction.len();
                return Some((Token::Literal(Val::Float(rest[..length].parse().ok()?)), length));
            }
            Some((Token::Literal(Val::Int(name.parse().ok()?)), name.len()))
        }
        _ if name.is_empty() => SYMBOLS
            .into_iter()
            .find(|symbol| rest.starts_with(symbol))
            .map(|s| (Token::Symbol(s), s.len())),
        _ if rest[name.len()..].starts_with('(') => Some((Token::Function(name), name.len() + 1)),
        _ if name.starts_with("__") => None,
        _ => {
            let token = match name {
                "true" | "false" => Token::Literal(Val::Bool(name == "true")),
                "null" => Token::Literal(Val::Null),
                _ => WORD_OPERATORS
                    .into_iter()
                    .find(|op| *op == name)
                    .map_or(Token::Word(name), Token::Symbol),
            };
            Some((token, name.len()))
        }
    }
}

fn string(rest: &str, mark: char) -> Option<(Token<'_>, usize)> {
    let mut chars = rest.char_indices().skip(1);
    let end = loop {
        match chars.next()? {
            (_, '\\') => drop(chars.next()),
            (at, c) if c == mark => break at,
            _ => {}
        }
    };
    let body = &rest[1..end];
    let text = if mark == '`' { body.replace("\\`", "`") } else { unescape(body) };
    Some((Token::Literal(text.as_str().into()), end + 1))
}

/// Python's escapes. A backslash before anything else stays, which regular expressions rely on.
fn unescape(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        let (c, length) = escape(after).unwrap_or(('\\', 0));
        text.push_str(before);
        text.push(c);
        rest = &after[length..];
    }
    text + rest
}

/// The character that the text after a backslash stands for, and that text's length.
pub(super) fn escape(after: &str) -> Option<(char, usize)> {
    let code = |start: usize, end: usize, radix| {
        Some((char::from_u32(u32::from_str_radix(after.get(start..end)?, radix).ok()?)?, end))
    };
    match after.chars().next()? {
        'x' => code(1, 3, 16),
        'u' => code(1, 5, 16),
        'U' => code(1, 9, 16),
        '0'..='7' => code(0, after.chars().take(3).take_while(|c| c.is_digit(8)).count(), 8),
        c => "\\'\"abfnrtv"
            .chars()
            .zip("\\'\"\x07\x08\x0c\n\r\t\x0b".chars())
            .find(|(name, _)| *name == c)
            .map(|(_, c)| (c, 1)),
    }
}
