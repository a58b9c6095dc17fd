//! Reading loose JSON, such as the bodies that services send.

use serde_json::Value;

use crate::bindings::host::types;
use crate::{Error, Property, Result};

/// A JSON object that keeps the order of its keys.
pub type Object = serde_json::Map<String, Value>;

/// Ways into a JSON value that cannot panic.
///
/// A `path` is a key, or a JSON pointer if it starts with a slash. The empty
/// path is the value itself.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// let server = json!({"status": "ERROR", "fault": {"code": 500}});
/// assert_eq!(server.text("status"), "ERROR");
/// assert_eq!(server.read::<u64>("/fault/code")?, 500);
/// assert!(server.items("tags").is_empty());
/// # Ok::<(), Error>(())
/// ```
pub trait ValueExt {
    /// The value at the path, or null.
    fn at(&self, path: &str) -> &Value;

    /// The string at the path, or an empty one.
    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    /// The items of the array at the path, or none.
    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    /// The value at the path as a Rust type. The error names the path.
    fn read<T: Property>(&self, path: &str) -> Result<T> {
        T::from_value(self.at(path)).map_err(|error| error.context(path))
    }

    /// The value without those of its own members that are null, since many
    /// services refuse a null where they accept an absence.
    fn without_nulls(self) -> Value;
}

impl ValueExt for Value {
    fn at(&self, path: &str) -> &Value {
        let is_pointer = path.is_empty() || path.starts_with('/');
        if is_pointer { self.pointer(path) } else { self.get(path) }.unwrap_or(&Value::Null)
    }

    fn without_nulls(mut self) -> Value {
        if let Some(members) = self.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        self
    }
}

/// Walks keys and indexes as `get_attr` does. A negative index counts from the
/// end, and a miss is null.
///
/// ```
/// use cresset_sdk::{json, select};
///
/// let networks = json!({"private": ["10.0.0.4", "10.0.0.5"]});
/// assert_eq!(select(&networks, &[json!("private"), json!(-1)]), "10.0.0.5");
/// assert!(select(&networks, &[json!("public"), json!(0)]).is_null());
/// ```
pub fn select(value: &Value, path: &[Value]) -> Value {
    path.iter().try_fold(value, step).cloned().unwrap_or_default()
}

fn step<'a>(value: &'a Value, key: &Value) -> Option<&'a Value> {
    match (value, key) {
        (Value::Object(members), Value::String(key)) => members.get(key),
        (Value::Array(items), _) => {
            let index = key.as_i64().or_else(|| key.as_str()?.parse().ok())?;
            let distance = usize::try_from(index.unsigned_abs()).ok()?;
            items.get(if index < 0 { items.len().checked_sub(distance)? } else { distance })
        }
        _ => None,
    }
}

/// Parses JSON text.
pub fn parse_json(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(|error| Error::invalid(format!("bad JSON: {error}")))
}

/// The JSON in the host's answer to a call that can fail.
pub(crate) fn answer(result: Result<String, types::Error>) -> Result<Value> {
    parse_json(&result?)
}

/// The JSON in the host's answer to a call that cannot.
pub(crate) fn parsed(text: &str) -> Value {
    parse_json(text).unwrap_or_default()
}
