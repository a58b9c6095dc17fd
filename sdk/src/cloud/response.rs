//! A service's answer.

use serde_json::Value;

use crate::{Error, Result, ValueExt, parse_json};

/// The most characters of a service's error text that a message repeats.
const LONGEST_MESSAGE: usize = 500;

/// A service's answer, whatever its status.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The headers, with lower-case names.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        let header = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        header.map(|(_, value)| value.as_str())
    }

    /// The body as JSON. An empty one is null.
    pub fn json(&self) -> Result<Value> {
        let text = String::from_utf8_lossy(&self.body);
        if text.trim().is_empty() {
            return Ok(Value::Null);
        }
        parse_json(&text).map_err(|error| Error::failed(format!("the service sent {error}")))
    }

    /// The service's own words for a refusal, shortened.
    pub fn message(&self) -> String {
        let body = self.json().unwrap_or_default();
        // OpenStack's services wrap the message in a key that varies, or in none.
        let wrapped = body.as_object().into_iter().flat_map(|members| members.values());
        let places = [&body].into_iter().chain(wrapped);
        let mut texts = places.flat_map(|it| {
            ["message", "detail", "error", "faultstring", "Message", "description"]
                .map(|key| it.text(key))
        });
        match texts.find(|text| !text.is_empty()) {
            Some(text) => shorten(text),
            None => shorten(&String::from_utf8_lossy(&self.body)),
        }
    }
}

/// The text on one line, and no longer than a message should be.
pub(crate) fn shorten(text: &str) -> String {
    let cut = text.char_indices().nth(LONGEST_MESSAGE).map_or(text.len(), |(index, _)| index);
    let head = text.get(..cut).unwrap_or(text).replace("<br />", " ");
    let line = head.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    if cut < text.len() { line + "..." } else { line }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(body: &str) -> String {
        Response { status: 400, headers: Vec::new(), body: body.into() }.message()
    }

    #[test]
    fn the_message_is_found_in_each_shape_of_error() {
        assert_eq!(message(r#"{"badRequest": {"code": 400, "message": "No."}}"#), "No.");
        assert_eq!(message(r#"{"NeutronError": {"detail": "", "message": "No."}}"#), "No.");
        assert_eq!(message(r#"{"message": "No.<br /><br />\n", "title": "Bad"}"#), "No.");
        assert_eq!(message(r#"{"error": "No."}"#), "No.");
        assert_eq!(message("400 Bad\n\nRequest"), "400 Bad Request");
    }

    #[test]
    fn a_huge_message_is_cut_between_characters() {
        let shortened = message(&"é".repeat(1 << 20));
        assert_eq!(shortened, "é".repeat(LONGEST_MESSAGE) + "...");
    }
}
