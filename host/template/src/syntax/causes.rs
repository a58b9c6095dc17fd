//! Names the causes of syntax errors that cannot be seen in an editor.

use super::libyaml::SyntaxError;
use super::{Placed, Source, Span};
use crate::Diagnostic;

/// Whether a character looks like a space, or like nothing, and is not one to YAML or JSON.
pub(super) fn is_invisible(c: &char) -> bool {
    let has_no_width = matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}');
    !matches!(c, ' ' | '\t' | '\n' | '\r') && (c.is_control() || c.is_whitespace() || has_no_width)
}

/// What a message calls an invisible character.
pub(super) fn name(c: char) -> String {
    let kind = match c {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => "a no-break space",
        '\0' => "a zero byte",
        _ => "an invisible character",
    };
    format!("{kind} (U+{:04X})", u32::from(c))
}

/// What to do about an invisible character.
pub(super) fn remedy(c: char) -> &'static str {
    match c {
        '\0' => "the file may be UTF-32, or UTF-16 with no byte order mark: save it as UTF-8",
        _ if c.is_whitespace() => "put a plain space there",
        _ => "remove it",
    }
}

/// An invisible character where YAML needs a space or nothing, as text copied from a web page has
/// them. It comes with the words for its place.
fn misplaced(text: &str) -> Option<(char, &'static str)> {
    let first = |text: &str| text.chars().next().filter(is_invisible);
    let places = [
        (first(text), "at its start"),
        (text.strip_prefix('-').and_then(first), "after its dash"),
        (text.split(':').skip(1).find_map(first), "after a colon"),
        (text.chars().next_back().filter(is_invisible), "at its end"),
    ];
    places.into_iter().find_map(|(found, place)| Some((found?, place)))
}

/// A warning for unquoted text that has swallowed what was meant to be a space.
pub(super) fn odd_space(text: &str) -> Option<Diagnostic> {
    let (odd, place) = misplaced(text)?;
    let warning = Diagnostic::warning(format!("this is one string, with {} {place}", name(odd)));
    Some(warning.with_help(format!("{}, or put quotes around the text", remedy(odd))))
}

/// A warning for each line that has an odd space where YAML needs a plain one. None shows its line,
/// which may hold a password.
pub(crate) fn odd_lines(source: &Source) -> impl Iterator<Item = Diagnostic> {
    let mut end = 0;
    source.text().split_inclusive(['\n', '\r']).filter_map(move |line| {
        let start = end;
        end += line.len();
        let (odd, place) = misplaced_in_line(line)?;
        let warning = Diagnostic::warning(format!("this line has {} {place}", name(odd)));
        Some(source.place(Span::new(start, start), warning.with_help(remedy(odd))))
    })
}

fn misplaced_in_line(line: &str) -> Option<(char, &'static str)> {
    let line = line.trim_matches([' ', '\n', '\r']);
    misplaced(line).filter(|_| !line.starts_with('#'))
}

/// Places libyaml's error, and adds its likely cause.
pub(super) fn explain(text: &str, error: SyntaxError) -> Placed {
    let SyntaxError { offset, problem, context } = error;
    // These are noticed far from their cause, which is where the construct began.
    let late = problem.contains("end of stream") || problem.contains("could not find expected ':'");
    let at = context.as_ref().filter(|_| late).map_or(offset, |(_, start)| *start);
    let doing = context.map(|(doing, _)| format!(" {doing}")).unwrap_or_default();
    let mut diagnostic = Diagnostic::error(format!("invalid YAML: {problem}{doing}"));
    let (before, after) = text.split_at_checked(at).unwrap_or((text, ""));
    let usual = if after.starts_with("```") {
        Some("remove the lines of Markdown around the text")
    } else if problem.contains("mapping values are not allowed") {
        Some("check the indentation, and put quotes around text that holds \": \"")
    } else if problem.contains("cannot start any token") {
        Some("put quotes around text that starts with %, @ or `")
    } else if doing.contains("block") {
        Some("check the indentation of this line")
    } else {
        doing.contains("flow").then_some("a comma or a closing bracket may be missing before this")
    };
    diagnostic.help = unseen_cause(before, after).or(usual.map(str::to_owned));
    (Span::new(at, at), diagnostic)
}

/// Looks around an error's place, which is between the two texts.
fn unseen_cause(before: &str, after: &str) -> Option<String> {
    let ends = ['\n', '\r'];
    let start = before.rsplit(ends).next().unwrap_or_default();
    let line = format!("{start}{}", after.split(ends).next().unwrap_or_default());
    if let Some(odd) = line.chars().find(is_invisible) {
        return Some(format!("this line holds {}; {}", name(odd), remedy(odd)));
    } else if line.chars().take_while(|c| c.is_whitespace()).any(|c| c == '\t') {
        return Some("indent with spaces, not tabs".to_owned());
    } else if after.starts_with('\t') {
        return Some("put a space in place of this tab".to_owned());
    }
    // A line that is misread often fails only some lines later.
    let earlier = before.lines().zip(1..);
    let (number, (odd, place)) =
        earlier.filter_map(|(line, number)| Some((number, misplaced_in_line(line)?))).last()?;
    Some(format!("line {number} has {} {place}; {}", name(odd), remedy(odd)))
}
