//! What an unquoted scalar means in YAML 1.1, as PyYAML reads it. Dates stay
//! strings, as they do in Heat.

use serde_json::Number;

use super::Kind;
use crate::diagnostic::{quote, shorten};
use crate::{Diagnostic, python};

/// A scalar's value, and a warning if that may come as a surprise.
pub(super) struct Reading {
    pub kind: Kind,
    pub warning: Option<Diagnostic>,
}

impl From<Kind> for Reading {
    fn from(kind: Kind) -> Self {
        Self { kind, warning: None }
    }
}

/// The value of an unquoted scalar, unless it is a string.
pub(super) fn plain(text: &str) -> Option<Reading> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Kind::Null.into()),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(Kind::Bool(true).into())
        }
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(Kind::Bool(false).into())
        }
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.')) => {
            integer(text).or_else(|| float(text))
        }
        _ => None,
    }
}

fn split_sign(text: &str) -> (i8, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn is_decimal(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit()) && is_digits(text, 10)
}

pub(super) fn integer(text: &str) -> Option<Reading> {
    let (sign, body) = split_sign(text);
    let (radix, digits) = match body.split_at_checked(2) {
        Some(("0b", digits)) => (2, digits),
        Some(("0x", digits)) => (16, digits),
        _ if body.starts_with('0') => (8, body),
        _ if body.contains(':') => {
            return Some(in_base_60(text, whole(i128::from(sign) * sexagesimal(body)?)));
        }
        _ if is_decimal(body) => (10, body),
        _ => return None,
    };
    let digits = Some(digits.replace('_', "")).filter(|d| !d.is_empty() && is_digits(d, radix))?;
    let Ok(magnitude) = i128::from_str_radix(&digits, radix) else {
        return Some(kept_as_text(text.trim_start_matches('+').replace('_', "")));
    };
    let mut reading = whole(i128::from(sign) * magnitude);
    if radix == 8 && magnitude > 7 {
        let message = format!("{} is read as the octal number {magnitude}", shorten(body));
        reading.warning = Some(Diagnostic::warning(message).with_help(quoting_help(text)));
    }
    Some(reading)
}

/// Digits in groups such as `1:30:00`, where each group after the first is below 60.
fn sexagesimal(text: &str) -> Option<i128> {
    let mut groups = text.split(':');
    let first = groups.next().filter(|first| is_decimal(first))?.replace('_', "").parse().ok()?;
    groups.try_fold(first, |sum: i128, group| {
        let short = group.len() <= 2 && is_decimal(group);
        let group = group.parse::<i128>().ok().filter(|group| short && *group < 60)?;
        sum.checked_mul(60)?.checked_add(group)
    })
}

pub(super) fn float(text: &str) -> Option<Reading> {
    let (sign, body) = split_sign(text);
    let unsigned = body.len() == text.len();
    match body {
        ".inf" | ".Inf" | ".INF" => return Some(real(f64::from(sign) * f64::INFINITY)),
        ".nan" | ".NaN" | ".NAN" if unsigned => return Some(real(f64::NAN)),
        _ => {}
    }
    let (before, after) = body.split_once('.')?;
    if before.contains(':') && is_digits(after, 10) {
        let fraction: f64 = format!("0.{}", after.replace('_', "")).parse().ok()?;
        let value = f64::from(sign) * (sexagesimal(before)? as f64 + fraction);
        return Some(in_base_60(text, real(value)));
    }
    let (fraction, exponent) = after.split_once(['e', 'E']).unwrap_or((after, "+0"));
    let mantissa = match before {
        "" => unsigned && is_decimal(fraction),
        _ => is_decimal(before) && is_digits(fraction, 10),
    };
    let valid = mantissa && exponent.starts_with(['+', '-']) && !exponent.contains('_');
    text.replace('_', "").parse().ok().filter(|_| valid).map(real)
}

/// A JSON number, or one of the three words that Python adds to them.
pub(super) fn json_number(word: &str) -> Option<Reading> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    if is_decimal(digits) && (digits == "0" || !digits.starts_with('0')) {
        return integer(word);
    }
    let valid = matches!(word, "NaN" | "Infinity" | "-Infinity") || word.parse::<Number>().is_ok();
    word.parse().ok().filter(|_| valid).map(real)
}

fn whole(value: i128) -> Reading {
    Number::from_i128(value)
        .map_or_else(|| kept_as_text(value.to_string()), |number| Kind::Number(number).into())
}

pub(super) fn real(value: f64) -> Reading {
    Number::from_f64(value)
        .map_or_else(|| kept_as_text(python::float_text(value)), |n| Kind::Number(n).into())
}

/// A number that 64 bits or JSON cannot hold keeps the digits that Heat would print.
fn kept_as_text(text: String) -> Reading {
    let message = format!("the number {} is out of range, and is kept as a string", shorten(&text));
    Reading { kind: Kind::Text(text.into()), warning: Some(Diagnostic::warning(message)) }
}

fn in_base_60(text: &str, mut reading: Reading) -> Reading {
    if let Kind::Number(number) = &reading.kind {
        let message = format!("{} is read as the base-60 number {number}", shorten(text));
        reading.warning = Some(Diagnostic::warning(message).with_help(quoting_help(text)));
    }
    reading
}

fn quoting_help(text: &str) -> String {
    format!("write {} if it is text", quote(text))
}
