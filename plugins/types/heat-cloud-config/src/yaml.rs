//! Writes JSON as block-style YAML 1.1, which is how cloud-init reads it.

use cresset_sdk::Value;

/// The words that YAML 1.1 does not read as text, in any case.
const RESERVED: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// A document with its keys sorted. Its depth is bounded by the host's limit on JSON.
pub fn document(value: &Value) -> String {
    lines(value).into_iter().map(|line| line + "\n").collect()
}

fn lines(value: &Value) -> Vec<String> {
    let mut all = Vec::new();
    match value {
        Value::Object(map) if !map.is_empty() => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_key(|(key, _)| *key);
            for (key, value) in entries {
                let (key, below) = (text(key), lines(value));
                let indent = match value {
                    Value::Object(map) if !map.is_empty() => "  ",
                    Value::Array(items) if !items.is_empty() => "",
                    _ => {
                        all.push(format!("{key}: {}", below.concat()));
                        continue;
                    }
                };
                all.push(format!("{key}:"));
                all.extend(below.into_iter().map(|line| format!("{indent}{line}")));
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                let marks = std::iter::once("- ").chain(std::iter::repeat("  "));
                all.extend(marks.zip(lines(item)).map(|(mark, line)| format!("{mark}{line}")));
            }
        }
        Value::String(string) => all.push(text(string)),
        // YAML 1.1 takes an exponent only after a point, and with a sign.
        Value::Number(number) if number.is_f64() => all.push(float(&number.to_string())),
        other => all.push(other.to_string()),
    }
    all
}

fn float(number: &str) -> String {
    let Some((digits, exponent)) = number.split_once('e') else { return number.to_owned() };
    let point = if digits.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with(['-', '+']) { "" } else { "+" };
    format!("{digits}{point}e{sign}{exponent}")
}

/// A text in the simplest style that reads back as the same text.
fn text(text: &str) -> String {
    if !text.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
        return format!("\"{}\"", text.chars().map(escape).collect::<String>());
    }
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/' || c == '_')
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "''")) }
}

fn escape(c: char) -> String {
    match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        '\t' => "\\t".to_owned(),
        ' '..='~' => c.to_string(),
        '\0'..='\u{ffff}' => format!("\\u{:04X}", u32::from(c)),
        _ => format!("\\U{:08X}", u32::from(c)),
    }
}

#[cfg(test)]
mod tests {
    use cresset_sdk::json;

    use super::*;

    #[test]
    fn lists_and_maps_nest_in_block_style() {
        let value = json!({"users": [{"name": "a", "groups": ["x", []]}], "b": {"c": null}});
        assert_eq!(
            document(&value),
            "b:\n  c: null\nusers:\n- groups:\n  - x\n  - []\n  name: a\n"
        );
    }

    #[test]
    fn texts_that_look_like_something_else_are_quoted() {
        let value = json!(["0644", "no", "a: b", "it's", "", "é\n", 1e21]);
        assert_eq!(
            document(&value),
            "- '0644'\n- 'no'\n- 'a: b'\n- it's\n- ''\n- \"\\u00E9\\n\"\n- 1.0e+21\n"
        );
    }
}
