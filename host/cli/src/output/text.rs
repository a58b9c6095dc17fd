//! Makes other people's text safe to show. Names, reasons and outputs come from templates, plugins
//! and clouds, and a terminal would obey the control sequences in them.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, and those that reorder or break the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> Cow<'_, str> {
    let needs_escape = |c: char| is_unsafe(c) && !keep(c);
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

/// The text on one line, with every control character written as an escape.
pub fn safe(text: &str) -> Cow<'_, str> {
    escape(text, |_| false)
}

/// Like [`safe`], but line breaks and tabs stay.
pub fn safe_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| matches!(c, '\n' | '\t'))
}

/// The same JSON, with escapes for the characters that JSON allows raw and a terminal would obey.
pub fn safe_json(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len()), |mut escaped, c| {
        if is_unsafe(c) && c != '\n' {
            // Writing to a string cannot fail.
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
        escaped
    })
}

/// A word as it must be typed in a shell, for hints that can be pasted.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@=".contains(c))
    {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\u{9b}\r\n\u{202e}é";

    #[test]
    fn control_characters_become_escapes() {
        assert_eq!(safe(HOSTILE), r"a\u{1b}[2J\u{9b}\r\n\u{202e}é");
        assert_eq!(safe_lines(HOSTILE), "a\\u{1b}[2J\\u{9b}\\r\n\\u{202e}é");
    }

    #[test]
    fn safe_json_means_the_same() {
        let json = safe_json(&serde_json::to_string(HOSTILE).unwrap());
        assert!(!json.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }

    #[test]
    fn shell_words_are_quoted_only_when_they_must_be() {
        assert_eq!(shell_word("web-1"), "web-1");
        assert_eq!(shell_word("it's $x"), r"'it'\''s $x'");
    }
}
