//! Shows how a value changes: on one line if it is short, and otherwise line by line.

use console::style;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::{cell, safe};

/// The most that fits on one line with its name.
const SHORT: usize = 72;
const CONTEXT_LINES: usize = 2;
const UNKNOWN: &str = "(known later)";

pub struct Change<'a> {
    pub name: &'a str,
    /// None if there is nothing to compare with.
    pub old: Option<&'a Value>,
    pub new: &'a Value,
    pub is_partly_unknown: bool,
}

fn inline(value: &Value) -> String {
    if value.is_null() { "(not set)".to_owned() } else { value.to_string() }
}

impl Change<'_> {
    /// Whole lines, indented by four spaces. `note` ends the first.
    pub fn render(&self, note: &str) -> String {
        let is_unknown = self.is_partly_unknown && !self.new.is_array() && !self.new.is_object();
        let new = if is_unknown { UNKNOWN.to_owned() } else { inline(self.new) };
        let partly =
            if self.is_partly_unknown && !is_unknown { "  (some of it known later)" } else { "" };
        let (name, old) = (safe(self.name), self.old.map(inline));
        let fits = old.as_ref().map_or(0, String::len) + new.len() <= SHORT;
        let is_one_line = |value: &Value| cell(value).lines().count() <= 1;
        if fits || is_one_line(self.new) && self.old.is_none_or(is_one_line) {
            let old = old.map(|old| format!("{} -> ", style(safe(&old)).red())).unwrap_or_default();
            return format!("    {name}: {old}{}{partly}{note}\n", style(safe(&new)).green());
        }
        let lines = |text: String| text.lines().flat_map(|line| [line, "\n"]).collect::<String>();
        let (old, new) =
            (self.old.map(cell).unwrap_or_default(), if is_unknown { new } else { cell(self.new) });
        format!("    {name}:{partly}{note}\n{}", by_line(&lines(old), &lines(new)))
    }
}

/// The lines that differ, with a few around them.
pub fn by_line(old: &str, new: &str) -> String {
    let diff =
        TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    let hunks = diff.grouped_ops(CONTEXT_LINES).into_iter().map(|hunk| {
        let lines = hunk.iter().flat_map(|operation| diff.iter_changes(operation)).map(|change| {
            let line =
                style(format!("{} {}", change.tag(), safe(change.value().trim_end_matches('\n'))));
            let line = match change.tag() {
                ChangeTag::Delete => line.red(),
                ChangeTag::Insert => line.green(),
                ChangeTag::Equal => line.dim(),
            };
            format!("      {line}\n")
        });
        lines.collect::<String>()
    });
    Vec::from_iter(hunks).join("        ...\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn render(old: Value, new: Value, is_partly_unknown: bool) -> String {
        let text = Change { name: "key", old: Some(&old), new: &new, is_partly_unknown }.render("");
        console::strip_ansi_codes(&text).into_owned()
    }

    #[test]
    fn short_values_take_one_line() {
        assert_eq!(render(json!("1"), json!(1), false), "    key: \"1\" -> 1\n");
        assert_eq!(render(json!(null), json!(null), true), "    key: (not set) -> (known later)\n");
    }

    #[test]
    fn long_text_shows_only_the_lines_around_a_change() {
        let old: String = (1..30).map(|number| format!("line {number}\n")).collect();
        let lines = ["  line 7", "  line 8", "- line 9", "+ \\u{1b}", "  line 10", "  line 11"];
        let expected: String = lines.iter().map(|line| format!("      {line}\n")).collect();
        assert_eq!(
            render(json!(old), json!(old.replace("line 9", "\u{1b}")), false),
            format!("    key:\n{expected}")
        );
    }
}
