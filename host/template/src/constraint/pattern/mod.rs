//! Python's regular expressions, with a limit on backtracking.

mod characters;
mod cursor;
mod piece;
mod translate;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use fancy_regex::{Regex, RegexBuilder};

use self::translate::translate;
use crate::diagnostic::quote;
use crate::{Diagnostic, Limits};

const MAX_PATTERN_BYTES: usize = 8192;
const MAX_CACHED: usize = 64;

/// What a pattern is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Use {
    /// A match at the start of a text with no final line break. There `$` is just the end, which
    /// keeps most patterns free of backtracking.
    Whole,
    /// A match at the start of any text.
    WholeLine,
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
    let text = translate(pattern, purpose != Use::Whole).map_err(invalid)?;
    let text = if purpose == Use::Search { text } else { format!(r"\A(?:{text})") };
    let built = RegexBuilder::new(&text).backtrack_limit(key.1).build();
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
    let purpose = if text.ends_with('\n') { Use::WholeLine } else { Use::Whole };
    let found =
        compile(pattern, purpose, limits)?.find(text).map_err(|_| too_many_steps(limits))?;
    Ok(found.is_some_and(|found| found.range() == (0..text.len())))
}

pub(crate) fn too_many_steps(limits: &Limits) -> Diagnostic {
    let most = limits.max_pattern_steps;
    let message = format!("matching the pattern takes more than the limit of {most} steps");
    Diagnostic::over_limit(message, "max_pattern_steps")
}
