//! Python's ways of reading, comparing and printing values, which show through
//! in Heat wherever a value meets a string.

use std::cmp::Ordering;
use std::fmt::Write;

use serde_json::{Number, Value};

/// `str(value)`.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => {
            let mut out = String::new();
            write_repr(other, &mut out);
            out
        }
    }
}

fn write_repr(value: &Value, out: &mut String) {
    match value {
        Value::Null => out.push_str("None"),
        Value::Bool(flag) => out.push_str(if *flag { "True" } else { "False" }),
        Value::Number(number) => out.push_str(&number_text(number)),
        Value::String(text) => write_string_repr(text, out),
        Value::Array(items) => write_joined(out, ['[', ']'], items, write_repr),
        Value::Object(map) => write_joined(out, ['{', '}'], map, |(key, value), out| {
            write_string_repr(key, out);
            out.push_str(": ");
            write_repr(value, out);
        }),
    }
}

fn write_joined<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(T, &mut String),
) {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write(item, out);
    }
    out.push(close);
}

fn write_string_repr(text: &str, out: &mut String) {
    let mark = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    out.push(mark);
    for c in text.chars() {
        let hidden = c.is_control()
            || (c.is_whitespace() && c != ' ')
            || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}');
        let _ = match c {
            '\n' => out.write_str("\\n"),
            '\r' => out.write_str("\\r"),
            '\t' => out.write_str("\\t"),
            _ if c == mark || c == '\\' => write!(out, "\\{c}"),
            ..='\u{ff}' if hidden => write!(out, "\\x{:02x}", u32::from(c)),
            _ if hidden => write!(out, "\\u{:04x}", u32::from(c)),
            _ => out.write_char(c),
        };
    }
    out.push(mark);
}

pub(crate) fn number_text(number: &Number) -> String {
    match number.as_f64() {
        Some(float) if number.is_f64() => float_text(float),
        _ => number.to_string(),
    }
}

/// `repr(float)`: the shortest digits, with an exponent outside 1e-4 to 1e16.
pub(crate) fn float_text(float: f64) -> String {
    let scientific = format!("{float:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..16 if float.fract() == 0.0 => format!("{float}.0"),
        -4..16 => float.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

/// `json.dumps(value)`, with the keys sorted or in their own order.
pub(crate) fn json_text(value: &Value, sort_keys: bool) -> String {
    let mut out = String::new();
    write_json(value, sort_keys, &mut out);
    out
}

fn write_json(value: &Value, sort_keys: bool, out: &mut String) {
    match value {
        Value::Null | Value::Bool(_) => out.push_str(&value.to_string()),
        Value::Number(number) => out.push_str(&number_text(number)),
        Value::String(text) => write_json_string(text, out),
        Value::Array(items) => {
            write_joined(out, ['[', ']'], items, |item, out| write_json(item, sort_keys, out));
        }
        Value::Object(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            if sort_keys {
                entries.sort_by_key(|(key, _)| *key);
            }
            write_joined(out, ['{', '}'], entries, |(key, value), out| {
                write_json_string(key, out);
                out.push_str(": ");
                write_json(value, sort_keys, out);
            });
        }
    }
}

fn write_json_string(text: &str, out: &mut String) {
    for c in Value::from(text).to_string().chars() {
        if c < '\u{7f}' {
            out.push(c);
        } else {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(out, "\\u{unit:04x}");
            }
        }
    }
}

/// The string that a scalar becomes as the key of a JSON object.
pub(crate) fn key_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(_) | Value::Object(_) => None,
        scalar => Some(json_text(scalar, false)),
    }
}

/// `bool(value)`.
pub(crate) fn truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
    }
}

/// A number, or a boolean as 0 or 1.
pub(crate) fn numeric(value: &Value) -> Option<Number> {
    match value {
        Value::Number(number) => Some(number.clone()),
        Value::Bool(flag) => Some(u8::from(*flag).into()),
        _ => None,
    }
}

pub(crate) fn compare(a: &Number, b: &Number) -> Option<Ordering> {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// `a == b`, under which `1`, `1.0` and `true` are the same.
pub(crate) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => match (numeric(a), numeric(b)) {
            (Some(a), Some(b)) => compare(&a, &b) == Some(Ordering::Equal),
            _ => a == b,
        },
    }
}

/// A string that two values share exactly when they are [`equal`], for use in sets.
pub(crate) fn identity(value: &Value) -> String {
    fn normal(value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(normal).collect(),
            Value::Object(map) => map.iter().map(|(k, v)| (k.clone(), normal(v))).collect(),
            Value::Bool(flag) => u8::from(*flag).into(),
            _ => match value.as_f64() {
                Some(float) if value.is_f64() && float.fract() == 0.0 && float.abs() < 9e18 => {
                    (float as i64).into()
                }
                _ => value.clone(),
            },
        }
    }
    json_text(&normal(value), true)
}

/// The text without the spaces around it and the `_` between its digits.
fn bare_number(text: &str) -> Option<String> {
    let text = text.trim();
    let digit = |c: char| c.is_ascii_digit();
    let between_digits =
        |(at, _): (usize, &str)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit);
    text.match_indices('_').all(between_digits).then(|| text.replace('_', ""))
}

/// `int(text)`.
pub(crate) fn parse_int(text: &str) -> Option<i128> {
    bare_number(text)?.parse().ok()
}

/// `float(text)`.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    bare_number(text)?.parse().ok()
}

/// `int(value)`, which cuts off a fraction.
pub(crate) fn to_int(value: &Value) -> Option<i128> {
    match value {
        Value::String(text) => parse_int(text),
        other => numeric(other).and_then(|n| n.as_i128().or(n.as_f64().map(|f| f as i128))),
    }
}

/// A number as it is, or a string as an integer or else a float.
pub(crate) fn to_number(value: &Value) -> Option<Number> {
    match value {
        Value::String(text) => parse_int(text)
            .and_then(Number::from_i128)
            .or_else(|| parse_float(text).and_then(Number::from_f64)),
        other => numeric(other),
    }
}

/// The position that an index means in a sequence. A negative one counts from the end.
pub(crate) fn position(index: i128, len: usize) -> Option<usize> {
    let from_start = if index < 0 { index + len as i128 } else { index };
    usize::try_from(from_start).ok().filter(|at| *at < len)
}
