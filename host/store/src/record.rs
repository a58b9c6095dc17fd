//! Turns values into JSON and back. Whatever [`encode`] accepts, [`Record::decode`] can parse.

use cresset_text::json::{RESERVED_KEY, Shape};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// How deep a value's arrays and objects may nest. What a user, a plugin or a cloud sends has at
/// most 128 levels, which leaves room for the templates and records that wrap it. Parsing this many
/// fits the stack of any thread.
pub const MAX_DEPTH: usize = 320;

/// A record's value as JSON, or why it could not be read back.
pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, String> {
    let json = serde_json::to_vec(value).map_err(|error| error.to_string())?;
    check_shape(&json).map(|()| json)
}

fn check_shape(json: &[u8]) -> Result<(), String> {
    match Shape::of(json) {
        Shape { has_marker: true, .. } => Err(format!("it has the reserved key {RESERVED_KEY}")),
        Shape { depth, .. } if depth > MAX_DEPTH => {
            Err(format!("it is nested more than {MAX_DEPTH} levels deep"))
        }
        _ => Ok(()),
    }
}

/// Decodes a record as the type that its key stands for. See [`Store::verify`](crate::Store::verify).
pub type Check = fn(&Record<'_>) -> Result<(), Error>;

/// A record that has been decrypted.
pub struct Record<'a> {
    /// Its key.
    pub key: &'a str,
    /// The oldest format that it may have.
    pub format: u32,
    pub(crate) json: &'a [u8],
}

impl Record<'_> {
    /// Its value, exactly as a read gives it. The error is always [`Error::Record`].
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let parsed = match serde_json::from_slice(self.json) {
            // The parser's own limit on depth is the only syntax error that is to be expected.
            Err(error) if error.is_syntax() => {
                check_shape(self.json).map_err(|problem| self.invalid(problem))?;
                let mut parser = serde_json::Deserializer::from_slice(self.json);
                parser.disable_recursion_limit();
                T::deserialize(&mut parser).and_then(|value| parser.end().map(|()| value))
            }
            parsed => parsed,
        };
        parsed.map_err(|error| {
            // serde's message quotes the offending value, which may be a secret, except where it names a field.
            let message = error.to_string();
            self.invalid(if error.is_data() && !message.starts_with("missing field") {
                format!("it is not a {} (at byte {})", std::any::type_name::<T>(), error.column())
            } else {
                message
            })
        })
    }

    fn invalid(&self, problem: String) -> Error {
        Error::Record { key: self.key.to_owned(), problem }
    }
}

/// Shows no value, since values hold secrets.
impl std::fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Record").field("key", &self.key).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_stored_value_of_any_depth_gives_a_value_or_an_error() {
        for (depth, is_read) in [(MAX_DEPTH, true), (MAX_DEPTH + 1, false), (1_000_000, false)] {
            let json = r#"{"[\\":"#.repeat(depth) + "0" + &"}".repeat(depth);
            let record = Record { key: "deep", format: 1, json: json.as_bytes() };
            match record.decode::<Value>() {
                Ok(value) => assert!(is_read && encode(&value).unwrap() == json.as_bytes()),
                Err(error) => assert!(!is_read && error.to_string().contains("levels deep")),
            }
        }
    }
}
