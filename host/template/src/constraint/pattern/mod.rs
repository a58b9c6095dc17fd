//! Python's regular expressions, with a limit on the work of a match.

mod characters;
mod cursor;
mod piece;
mod translate;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use fancy_regex::{Regex, RegexBuilder, RegexInput};

use self::piece::{Piece, Reach};
use self::translate::translate;
use crate::diagnostic::quote;
use crate::{Diagnostic, Limits, meter};

const MAX_PATTERN_BYTES: usize = 8192;
const MAX_CACHED: usize = 64;

/// Few matches need more.
const FIRST_BACKTRACKS: usize = 256;

/// Reading so many bytes of the text counts as one of `max_pattern_steps`.
const READ_PER_STEP: usize = 1024;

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

/// A compiled pattern, with what bounds the cost of a match.
#[derive(Debug)]
pub(crate) struct Pattern {
    /// It gives up after [`FIRST_BACKTRACKS`].
    regex: Arc<Regex>,
    /// A rough count of its states, all of which may be live at each byte of a text.
    weight: usize,
    /// It may read on to the end of the text from each of the text's characters.
    rescans: bool,
}

/// Values by key, forgotten all at once when there are too many.
struct Cache<K, V>(LazyLock<Mutex<HashMap<K, Arc<V>>>>);

/// The same pattern is met once for each resource of a type.
static PATTERNS: Cache<(String, Use), Pattern> = Cache(LazyLock::new(Mutex::default));

/// By their texts and their limits on backtracking.
static REGEXES: Cache<(String, usize), Regex> = Cache(LazyLock::new(Mutex::default));

impl<K: Hash + Eq, V> Cache<K, V> {
    fn get_or<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<Arc<V>, E> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = lock().get(&key) {
            return Ok(value.clone());
        }
        let value = Arc::new(make()?);
        let mut all = lock();
        if all.len() >= MAX_CACHED {
            all.clear();
        }
        all.insert(key, value.clone());
        Ok(value)
    }
}

fn build(text: &str, backtracks: usize) -> Result<Arc<Regex>, String> {
    let build = || RegexBuilder::new(text).backtrack_limit(backtracks).build();
    REGEXES.get_or((text.to_owned(), backtracks), || build().map_err(|error| error.to_string()))
}

pub(crate) fn compile(pattern: &str, purpose: Use) -> Result<Arc<Pattern>, Diagnostic> {
    let invalid = |reason: String| {
        Diagnostic::error(format!("the pattern {} is invalid: {reason}", quote(pattern)))
    };
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(invalid(format!("it is longer than {MAX_PATTERN_BYTES} bytes")));
    }
    PATTERNS.get_or((pattern.to_owned(), purpose), || {
        let Piece { text, weight, reach, .. } =
            translate(pattern, purpose != Use::Whole).map_err(invalid)?;
        meter::spend(steps_to_build(weight))?;
        let text = if purpose == Use::Search { text } else { format!(r"\A(?:{text})") };
        let regex = build(&text, FIRST_BACKTRACKS).map_err(invalid)?;
        Ok(Pattern { regex, weight, rescans: reach == Reach::Rescans })
    })
}

fn steps_to_build(weight: usize) -> usize {
    1_000 + 20 * weight.min(100_000)
}

impl Pattern {
    /// As it was translated.
    pub fn text(&self) -> &str {
        self.regex.as_str()
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.regex.capture_names().position(|known| known == Some(name))
    }

    /// Begins to search a text, unless that could take too long even with no backtracking.
    pub fn search(&self, text: &str, limits: &Limits) -> Result<Search, Diagnostic> {
        let (steps, length) = (limits.max_pattern_steps, text.len().max(1));
        let readable = steps.saturating_mul(READ_PER_STEP);
        let attempt = if self.rescans { length.saturating_mul(length) } else { length };
        let work = attempt.max(length.saturating_mul(self.weight));
        if work > readable {
            return Err(too_many_steps(steps));
        }
        meter::spend(length / 4 + work / 256)?;
        // Each return to an earlier choice may read the rest of the text again.
        let most = steps.min((readable / attempt + 1).next_power_of_two() / 2);
        let (regex, weight) = (self.regex.clone(), self.weight);
        let mut search =
            Search { regex, backtracks: FIRST_BACKTRACKS, most, attempt, weight, steps };
        if most < FIRST_BACKTRACKS {
            search.allow(most)?;
        }
        Ok(search)
    }
}

/// Matches of one pattern in one text. `fancy_regex` does not say how much it has backtracked, so
/// a match is tried with more and more room for that, and each try is paid for in full.
pub(crate) struct Search {
    regex: Arc<Regex>,
    backtracks: usize,
    most: usize,
    /// The bytes that may be read between two backtracks.
    attempt: usize,
    weight: usize,
    /// `max_pattern_steps`.
    steps: usize,
}

impl Search {
    /// `find` gives none if the regex has given up.
    pub fn run<T>(&mut self, find: impl Fn(&Regex) -> Option<T>) -> Result<T, Diagnostic> {
        loop {
            match find(&self.regex) {
                Some(found) => return Ok(found),
                None if self.backtracks >= self.most => return Err(too_many_steps(self.steps)),
                None => self.allow(self.most.min(self.backtracks.saturating_mul(16)))?,
            }
        }
    }

    fn allow(&mut self, backtracks: usize) -> Result<(), Diagnostic> {
        meter::spend(
            steps_to_build(self.weight) + backtracks.saturating_mul(1 + self.attempt / 256),
        )?;
        self.regex = build(self.regex.as_str(), backtracks).map_err(Diagnostic::error)?;
        self.backtracks = backtracks;
        Ok(())
    }
}

/// Heat takes the first match at the start, and then asks whether it reached the
/// end. So `v1|v10` does not match `v10`.
pub(super) fn matches_whole(
    pattern: &str,
    text: &str,
    limits: &Limits,
) -> Result<bool, Diagnostic> {
    let purpose = if text.ends_with('\n') { Use::WholeLine } else { Use::Whole };
    let mut search = compile(pattern, purpose)?.search(text, limits)?;
    let found = search.run(|regex| regex.find_input(RegexInput::new(text).anchored(true)).ok())?;
    Ok(found.is_some_and(|found| found.range() == (0..text.len())))
}

fn too_many_steps(most: usize) -> Diagnostic {
    let message = format!("matching the pattern takes more than the limit of {most} steps");
    Diagnostic::over_limit(message, "max_pattern_steps")
}
