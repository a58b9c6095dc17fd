//! Python's regular expressions, with a limit on backtracking.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use fancy_regex::{Regex, RegexBuilder};

use crate::diagnostic::quote;
use crate::{Diagnostic, Limits};

const MAX_PATTERN_BYTES: usize = 8192;
const MAX_CACHED: usize = 64;

/// Unicode's word characters are too many to be compiled hundreds of times over, as in
/// `\w{1,255}`. There they give way to the blocks that are mostly letters.
const COMPACT_WORD: &str = r"0-9A-Za-z_\x{c0}-\x{d6}\x{d8}-\x{f6}\x{f8}-\x{1fff}\x{3040}-\x{d7ff}";

/// What a pattern is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Use {
    /// A match must reach the very end, so `$` need not stop before a final line break.
    /// That keeps most patterns free of backtracking.
    Whole,
    Search,
}

type Cache = HashMap<(String, usize, Use), Arc<Regex>>;

/// The same pattern is met once for each resource of a type.
static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

pub(crate) fn compile(
    pattern: &str,
    purpose: Use,
    limits: &Limits,
) -> Result<Arc<Regex>, Diagnostic> {
    let invalid = |reason: String| {
        Diagnostic::error(format!("the pattern {} is invalid: {reason}", quote(pattern)))
    };
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(invalid(format!("it is longer than {MAX_PATTERN_BYTES} bytes")));
    }
    let key = (pattern.to_owned(), limits.max_pattern_steps, purpose);
    let lock = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(regex) = lock().get(&key) {
        return Ok(regex.clone());
    }
    let built = RegexBuilder::new(&translate(pattern, purpose)).backtrack_limit(key.1).build();
    let regex = Arc::new(built.map_err(|error| invalid(error.to_string()))?);
    let mut cache = lock();
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.insert(key, regex.clone());
    Ok(regex)
}

/// Heat takes the first match at the start, and then asks whether it reached the
/// end. So `v1|v10` does not match `v10`.
pub(super) fn matches_whole(
    pattern: &str,
    text: &str,
    limits: &Limits,
) -> Result<bool, Diagnostic> {
    let found =
        compile(pattern, Use::Whole, limits)?.find(text).map_err(|_| too_many_steps(limits))?;
    Ok(found.is_some_and(|found| found.range() == (0..text.len())))
}

pub(crate) fn too_many_steps(limits: &Limits) -> Diagnostic {
    let most = limits.max_pattern_steps;
    let message = format!("matching the pattern takes more than the limit of {most} steps");
    Diagnostic::over_limit(message, "max_pattern_steps")
}

/// Rewrites what Python reads differently: `\Z`, escaped punctuation, braces
/// that are no repetition, and the characters that are special only in Rust's classes.
fn translate(pattern: &str, purpose: Use) -> String {
    let counted =
        pattern.split('{').skip(1).any(|rest| repetition(rest.chars().peekable()).is_some());
    let mut out = String::new();
    let mut chars = pattern.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('Z') => out.push_str("\\z"),
                escaped => out.push_str(&escape(escaped, counted)),
            },
            '[' => translate_class(&mut chars, counted, &mut out),
            '$' if purpose == Use::Search => out.push_str(r"(?:$|(?=\n\z))"),
            '{' => match repetition(chars.clone()) {
                Some(bounds) => {
                    chars.nth(bounds.len());
                    let zero = if bounds.starts_with(',') { "0" } else { "" };
                    out.push_str(&format!("{{{zero}{bounds}}}"));
                }
                None => out.push_str("\\{"),
            },
            _ => out.push(c),
        }
    }
    out
}

fn escape(escaped: Option<char>, counted: bool) -> String {
    match escaped {
        Some('w') if counted => format!("[{COMPACT_WORD}]"),
        Some('W') if counted => format!("[^{COMPACT_WORD}]"),
        None => "\\".to_owned(),
        Some('0') => literal('\0'),
        Some(c) if c.is_ascii_alphanumeric() => format!("\\{c}"),
        Some(c) => literal(c),
    }
}

fn literal(c: char) -> String {
    if c.is_alphanumeric() { c.to_string() } else { format!("\\x{{{:x}}}", u32::from(c)) }
}

/// What stands between the braces, if they are a repetition.
fn repetition(mut chars: Peekable<Chars<'_>>) -> Option<String> {
    let bounds: String =
        std::iter::from_fn(|| chars.next_if(|c| c.is_ascii_digit() || *c == ',')).collect();
    let valid = !bounds.is_empty() && bounds.matches(',').count() <= 1;
    (valid && chars.next() == Some('}')).then_some(bounds)
}

fn translate_class(chars: &mut Peekable<Chars<'_>>, counted: bool, out: &mut String) {
    let member = |c: char, chars: &mut Peekable<Chars<'_>>| match c {
        '\\' => {
            let escaped = chars.next();
            let digits = match escaped {
                Some('x') => 2,
                Some('u') => 4,
                Some('U') => 8,
                _ => 0,
            };
            escape(escaped, counted) + &chars.by_ref().take(digits).collect::<String>()
        }
        _ => literal(c),
    };
    out.push('[');
    out.extend(chars.next_if_eq(&'^'));
    let mut first = true;
    while let Some(c) = chars.next() {
        if c == ']' && !first {
            return out.push(']');
        }
        first = false;
        out.push_str(&member(c, chars));
        if chars.next_if_eq(&'-').is_some() {
            match chars.next_if(|end| *end != ']') {
                Some(end) => out.push_str(&format!("-{}", member(end, chars))),
                None => out.push_str(&literal('-')),
            }
        }
    }
}
