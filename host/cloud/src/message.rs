//! Finds a service's own words in an error answer.

use cresset_contract::{Fault, Request, Response};
use serde_json::Value;

use crate::retry::is_outage;

const MAX_CHARS: usize = 600;
/// How much of a text is looked at, markup included.
const MAX_SCANNED_CHARS: usize = 16 * MAX_CHARS;

/// The keys that hold the text, by preference, in the shapes of OpenStack's
/// services and of RFC 9457.
const TEXT_KEYS: [&str; 6] = ["message", "faultstring", "detail", "description", "error", "title"];

/// The service's explanation of an error, on one line and shortened. Failing
/// that, the status's name.
pub fn error_message(response: &Response) -> String {
    let body = response.json();
    let raw = String::from_utf8_lossy(&response.body);
    let text = body.as_ref().and_then(explanation).unwrap_or(&raw);
    let line = one_line(text);
    if !line.is_empty() {
        return line;
    }
    match reqwest::StatusCode::from_u16(response.status) {
        Ok(status) => format!("HTTP {status}"),
        Err(_) => format!("HTTP {}", response.status),
    }
}

/// The fault for an answer that the host cannot use.
pub(crate) fn refusal(request: &Request, response: &Response) -> Fault {
    let Request { service, method, path, .. } = request;
    let (status, message) = (response.status, error_message(response));
    let code = if status != 500 && is_outage(status) { Fault::UNREACHABLE } else { Fault::FAILED };
    Fault::new(code, format!("{service} answered {status} to {method} {path}: {message}"))
}

/// At the top, or one level down: `{"badRequest": {..}}`, `{"errors": [{..}]}`.
fn explanation(body: &Value) -> Option<&str> {
    let inner = body.as_object()?.values().map(|value| value.get(0).unwrap_or(value));
    std::iter::once(body)
        .chain(inner)
        .find_map(|object| TEXT_KEYS.iter().find_map(|key| object.get(key)?.as_str()))
        .or_else(|| body.get("NeutronError")?.as_str())
}

fn one_line(text: &str) -> String {
    let mut text: String = text.chars().take(MAX_SCANNED_CHARS).collect();
    if ["<br", "<html", "<HTML", "</"].iter().any(|tag| text.contains(tag)) {
        text = without_markup(&text);
    }
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

fn without_markup(html: &str) -> String {
    let mut pieces = html.split('<');
    let first = pieces.next();
    let rest = pieces.map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    let text = first.into_iter().chain(rest).collect::<Vec<_>>().join(" ");
    [("&quot;", "\""), ("&#x27;", "'"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")]
        .iter()
        .fold(text, |text, (entity, plain)| text.replace(entity, plain))
}
