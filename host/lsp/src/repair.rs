//! Reads a file that is being typed. A line that stops the parser is completed, or else emptied,
//! so every other character keeps its line and column.

use cresset_template::{Diagnostic, Limits, Node, parse_tree};

use crate::lines::Lines;

/// How often a text is parsed again, before all that follows its first error is given up.
const MOST_TRIES: usize = 60;

/// A mistake is noticed at most so many lines with text below its cause.
const LOOK_BACK: usize = 3;

pub struct Repaired {
    pub lines: Lines,
    pub root: Node,
    /// The lines that were changed, from 0.
    pub mended: Vec<usize>,
    /// Why the text did not parse as it was.
    pub errors: Vec<Diagnostic>,
}

/// `edited` is the line that the user is on.
pub fn read(text: &str, edited: Option<usize>, limits: &Limits) -> Repaired {
    let (mut lines, mut mended) = (Lines::new(text.to_owned()), Vec::new());
    let (mut outcome, mut tries) = (parse_tree("", text, limits), 0);
    let errors = outcome.as_ref().err().map(|errors| errors.0.clone()).unwrap_or_default();
    // An error with no place is about the whole file, such as its size.
    while let Some(stop) = first_stop(&outcome) {
        let mut best: Option<(usize, usize, String, _)> = None;
        for (line, content) in remedies(&lines, stop, edited) {
            tries += 1;
            let mut text = lines.text.clone();
            text.replace_range(lines.span(line), &content);
            let tried = parse_tree("", &text, limits);
            let reach = if tried.is_ok() { usize::MAX } else { first_stop(&tried).unwrap_or(0) };
            if reach > best.as_ref().map_or(stop, |(reach, ..)| *reach) {
                best = Some((reach, line, text, tried));
            }
            if reach == usize::MAX || tries > MOST_TRIES {
                break;
            }
        }
        if let Some((_, line, text, tried)) = best.filter(|_| tries <= MOST_TRIES) {
            mended.push(line);
            (lines, outcome) = (Lines::new(text), tried);
        } else {
            let last = stop.min(lines.count().saturating_sub(2));
            let kept = if tries > 2 * MOST_TRIES { 0 } else { last };
            tries += 1;
            mended.extend(kept..lines.count());
            lines = Lines::new(lines.text[..lines.span(kept).start].to_owned());
            outcome = parse_tree("", &lines.text, limits);
        }
    }
    Repaired { lines, root: outcome.unwrap_or_default(), mended, errors }
}

fn first_stop(outcome: &Result<Node, cresset_template::Diagnostics>) -> Option<usize> {
    Some(outcome.as_ref().err()?.0.first()?.location.as_ref()?.line.saturating_sub(1))
}

/// New contents for lines near an error, those that lose nothing first.
fn remedies(lines: &Lines, stop: usize, edited: Option<usize>) -> Vec<(usize, String)> {
    let near = (0..=stop)
        .rev()
        .filter(|line| !lines.line(*line).trim().is_empty() && Some(*line) != edited);
    // A quote that is left open is noticed only at the next one, which may be far below.
    let is_open = |line: &usize| lines.line(*line).matches(['"', '\'']).count() % 2 == 1;
    let far = near.clone().skip(1 + LOOK_BACK).find(is_open);
    let edited = edited.filter(|line| *line <= stop);
    let suspects = Vec::from_iter(edited.into_iter().chain(far).chain(near.take(1 + LOOK_BACK)));
    let completed = suspects
        .iter()
        .flat_map(|&line| completions(lines.line(line)).into_iter().map(move |it| (line, it)));
    completed.chain(suspects.iter().map(|&line| (line, String::new()))).collect()
}

/// What an unfinished line may have been meant to become.
fn completions(line: &str) -> Vec<String> {
    let (mut open, mut end, mut previous) = (Vec::new(), line.len(), ' ');
    for (at, character) in line.char_indices() {
        let starts_word = !previous.is_alphanumeric();
        match (open.last().copied(), character) {
            (Some(closer), _) if closer == character && previous != '\\' => drop(open.pop()),
            (Some('"' | '\''), _) => {}
            (_, '"' | '\'') if starts_word => open.push(character),
            (_, '{') => open.push('}'),
            (_, '[') => open.push(']'),
            (_, '#') if previous == ' ' => {
                end = at;
                break;
            }
            _ => {}
        }
        previous = character;
    }
    let closed = String::from_iter(line[..end].chars().chain(open.iter().rev().copied()));
    let is_lone_word =
        open.is_empty() && closed.split_whitespace().count() == 1 && !closed.contains(':');
    // In JSON, a new line also lacks the comma before the next.
    let endings =
        [(!open.is_empty(), ""), (is_lone_word, ":"), (closed.trim_start().starts_with('"'), ",")];
    endings
        .into_iter()
        .filter(|(fits, _)| *fits)
        .map(|(_, ending)| format!("{closed}{ending}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_stands_around_an_unfinished_line_is_still_read() {
        for (line, meant) in [
            ("  x: {get_attr: [a, ", json!({"x": {"get_attr": ["a"]}})),
            ("  x: 'it", json!({"x": "it"})),
            ("  x", json!({"x": null})),
            ("  x: !Ref a", json!({})),
            ("\tx: 1", json!({})),
        ] {
            let text = format!("top:\n  before: 1\n{line}\n  after: 2\nlast: 3\n");
            let repaired = read(&text, None, &Limits::default());
            let mut expected = json!({"top": meant, "last": 3});
            (expected["top"]["before"], expected["top"]["after"]) = (1.into(), 2.into());
            assert_eq!((repaired.root.to_value(), repaired.mended), (expected, vec![2]), "{line}");
        }
    }

    #[test]
    fn any_part_of_a_file_and_any_file_with_a_hole_is_read_to_an_end() {
        let text = "a: {b: [1, 'x'], c: \"é\"}\nd:\n  - &e f: |\n      g\n  - *e\n{\"h\": [\n";
        for (at, character) in text.char_indices() {
            let holed = [&text[..at], &text[at + character.len_utf8()..]].concat();
            for text in [&text[..at], &holed] {
                let repaired = read(text, Some(at % 7), &Limits::default());
                assert_eq!(repaired.errors.is_empty(), repaired.mended.is_empty(), "{text}");
            }
        }
    }
}
