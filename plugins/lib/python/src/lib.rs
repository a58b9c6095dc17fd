//! Values as Python prints them, for the texts that Heat's users depend on.

use std::fmt::Write as _;

use cresset_sdk::{Object, Value};

/// What `json.dumps` gives: ASCII, with a space after each comma and colon.
pub fn dumps(value: &Value) -> String {
    render(value, &|scalar| {
        let mut text = String::new();
        for unit in scalar.to_string().encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ ..=b'~') => text.push(byte.into()),
                _ => drop(write!(text, "\\u{unit:04x}")),
            }
        }
        text
    })
}

/// What `str` gives: a string as it is, and the rest as `repr` shows it.
pub fn str(value: &Value) -> String {
    value.as_str().map_or_else(|| render(value, &repr), str::to_owned)
}

/// A map with each value as [`str`] gives it, for a service that keeps only texts.
pub fn as_texts(map: &Object) -> Object {
    map.iter().map(|(key, value)| (key.clone(), str(value).into())).collect()
}

fn render(value: &Value, scalar: &dyn Fn(&Value) -> String) -> String {
    match value {
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| render(item, scalar)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(members) => {
            let member = |(key, value): (&String, &Value)| {
                format!("{}: {}", scalar(&key.as_str().into()), render(value, scalar))
            };
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        _ => scalar(value),
    }
}

fn repr(scalar: &Value) -> String {
    match scalar {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::String(text) => quoted(text),
        _ => scalar.to_string(),
    }
}

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut quoted = String::from(quote);
    for character in text.chars() {
        match character {
            '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if character == quote => quoted.extend(['\\', quote]),
            _ if character.is_control() => drop(write!(quoted, "\\x{:02x}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted.push(quote);
    quoted
}

#[cfg(test)]
mod tests {
    use cresset_sdk::json;

    #[test]
    fn dumps_is_ascii_with_spaces() {
        let value = json!({"é": [1, null, true], "b": "😀\n"});
        assert_eq!(super::dumps(&value), r#"{"\u00e9": [1, null, true], "b": "\ud83d\ude00\n"}"#);
    }

    #[test]
    fn str_quotes_only_inner_strings() {
        assert_eq!(super::str(&json!("it's")), "it's");
        let value = json!([{"a": null, "b": "it's\n"}, false]);
        assert_eq!(super::str(&value), r#"[{'a': None, 'b': "it's\n"}, False]"#);
    }
}
