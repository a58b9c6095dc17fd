//! Objects' ids, in paths and in bodies.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

/// All but RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// One segment of a path.
pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The decoded segments of a path.
pub fn segments_of(path: &str) -> Vec<String> {
    path.split('/').skip(1).map(|it| percent_decode_str(it).decode_utf8_lossy().into()).collect()
}

pub(crate) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The id that these fields of an object make. With `is_url`, that is its last segment.
pub(crate) fn id_in(object: &Value, names: &[impl AsRef<str>], is_url: bool) -> Option<String> {
    let parts = names.iter().map(|name| text_of(object.get(name.as_ref())?));
    let id = parts.collect::<Option<Vec<_>>>()?.join("/");
    Some(if is_url { segments_of(id.trim_end_matches('/')).pop().unwrap_or(id) } else { id })
}

/// The last segment of a text that is a URL.
pub fn end_of_url(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"))?;
    Some(rest.trim_end_matches('/').rsplit_once('/')?.1)
}
