//! What a service answers.

use serde_json::Value;

pub(crate) type Answer = Result<Reply, Refusal>;

#[derive(Debug)]
pub(crate) struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new() }
    }

    pub fn bytes(status: u16, content_type: &str, body: Vec<u8>) -> Self {
        Self { body, ..Self::empty(status) }.header("content-type", content_type)
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::bytes(status, "application/json", body.to_string().into_bytes())
    }

    /// `{key: value}`
    pub fn wrapped(status: u16, key: &str, value: impl Into<Value>) -> Self {
        Self::json(status, &Value::from_iter([(key, value.into())]))
    }

    /// Its body, or null if that is no JSON.
    pub fn parsed(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn header(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }
}

/// An error, before a service has put it in its own shape.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub status: u16,
    /// Neutron's name for it.
    pub kind: Option<String>,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, kind: None, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }

    pub fn unauthorized() -> Self {
        Self::new(401, "The request you have made requires authentication.")
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(403, message)
    }

    pub fn policy(action: &str) -> Self {
        Self::forbidden(format!("Policy doesn't allow {action} to be performed."))
            .kind("PolicyNotAuthorized")
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(404, message)
    }

    /// For an object that does not exist, or is another project's.
    pub fn missing(noun: &str, id: &str) -> Self {
        Self::not_found(format!("{noun} {id} could not be found."))
    }

    pub fn no_route() -> Self {
        Self::not_found("The resource could not be found.")
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(409, message)
    }

    pub fn kind(self, kind: impl Into<String>) -> Self {
        Self { kind: Some(kind.into()), ..self }
    }

    /// The same words under another status, as when Nova passes on what Neutron said.
    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// The status's usual phrase.
    pub fn title(&self) -> &'static str {
        http::StatusCode::from_u16(self.status)
            .ok()
            .and_then(|code| code.canonical_reason())
            .unwrap_or("Error")
    }
}
