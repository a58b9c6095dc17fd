//! Measuring, describing and addressing JSON values.

use std::borrow::Cow;

use cresset_text::json::RESERVED_KEY;
use serde_json::Value;

use crate::diagnostic::{quote, shorten};
use crate::python;

/// What stands for a hidden value.
pub const MASK: &str = "******";

/// The memory of one value, apart from its text.
pub(crate) const NODE_BYTES: usize = 80;

/// About how many bytes of memory a value takes.
pub fn weight(value: &Value) -> usize {
    NODE_BYTES
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(map) => map_weight(map),
            _ => 0,
        }
}

/// The same for the entries of a map.
pub fn map_weight(map: &cresset_contract::Object) -> usize {
    map.iter().map(|(key, value)| key_weight(key) + weight(value)).sum()
}

pub(crate) fn key_weight(key: &str) -> usize {
    NODE_BYTES / 2 + key.len()
}

/// How many lists and maps stand inside each other.
pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Whether a map at any depth has [`RESERVED_KEY`].
pub(crate) fn has_reserved_key(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_reserved_key),
        Value::Object(map) => map.contains_key(RESERVED_KEY) || map.values().any(has_reserved_key),
        _ => false,
    }
}

/// The kind of a value, for a message.
pub(crate) fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

/// A value for a message, unless it is secret.
pub(crate) fn show(value: &Value, secret: bool) -> String {
    match value {
        _ if secret => "the hidden value".to_owned(),
        Value::String(text) => quote(text),
        other => shorten(&other.to_string()),
    }
}

/// Adds one key to a JSON pointer.
pub(crate) fn push_key(pointer: &mut String, key: &str) {
    pointer.push('/');
    if key.contains(['~', '/']) {
        pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(key);
    }
}

pub(crate) fn child_pointer(pointer: &str, key: &str) -> String {
    let mut child = pointer.to_owned();
    push_key(&mut child, key);
    child
}

/// The keys of a JSON pointer.
pub(crate) fn pointer_keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

/// What is left of a pointer below an ancestor, or below itself.
pub(crate) fn below<'a>(pointer: &'a str, ancestor: &str) -> Option<&'a str> {
    pointer.strip_prefix(ancestor).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Python's `collection[key]`: a map by a string, a list or a string by an integer.
pub(crate) fn subscript<'a>(collection: &'a Value, key: &Value) -> Option<Cow<'a, Value>> {
    let index = || python::numeric(key)?.as_i128();
    match collection {
        Value::Object(map) => map.get(key.as_str()?).map(Cow::Borrowed),
        Value::Array(items) => {
            items.get(python::position(index()?, items.len())?).map(Cow::Borrowed)
        }
        Value::String(text) => {
            let at = python::position(index()?, text.chars().count())?;
            text.chars().nth(at).map(|c| Cow::Owned(c.to_string().into()))
        }
        _ => None,
    }
}

/// One step down from a value that may be borrowed.
pub(crate) fn descend<'a>(value: Cow<'a, Value>, key: &Value) -> Option<Cow<'a, Value>> {
    match value {
        Cow::Borrowed(value) => subscript(value, key),
        Cow::Owned(value) => subscript(&value, key).map(|found| Cow::Owned(found.into_owned())),
    }
}

/// Walks a path of keys and indexes as `get_attr` does. A miss is null.
pub fn select_path(value: &Value, path: &[Value]) -> Value {
    path.iter().try_fold(Cow::Borrowed(value), descend).map(Cow::into_owned).unwrap_or_default()
}
