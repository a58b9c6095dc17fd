//! A request as it arrives, and as a service sees it.

use std::ops::Deref;

use bytes::Bytes;
use http::HeaderMap;
use serde_json::Value;

use super::Refusal;

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub method: String,
    /// As sent, still percent-encoded.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// The last value of a query parameter.
    pub fn param(&self, name: &str) -> Option<&str> {
        self.params(name).pop()
    }

    pub fn params(&self, name: &str) -> Vec<&str> {
        self.query.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.param(name).is_some_and(|value| value.is_empty() || parse_flag(value) == Some(true))
    }

    pub fn is_read(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD")
    }

    /// The only key of the body of an `action` request.
    pub fn action(&self) -> Result<String, Refusal> {
        match self
            .json()?
            .as_object()
            .filter(|body| body.len() == 1)
            .and_then(|body| body.keys().next())
        {
            Some(name) => Ok(name.clone()),
            None => {
                Err(Refusal::bad_request("Malformed request body: it must have exactly one key."))
            }
        }
    }

    pub fn json(&self) -> Result<Value, Refusal> {
        serde_json::from_slice(&self.body)
            .map_err(|error| Refusal::bad_request(format!("Malformed request body: {error}")))
    }
}

/// The words that OpenStack takes for true and false.
pub(crate) fn parse_flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// Whose token a request carries. Everything is empty for one that needs no token.
#[derive(Clone, Debug, Default)]
pub(crate) struct Caller {
    pub user: String,
    pub project: String,
    pub roles: Vec<String>,
    /// The token is from a trust, so no further trust can be made with it.
    pub is_trusted: bool,
}

impl Caller {
    /// Whoever holds a URL that was signed for this project.
    pub fn bearer(project: &str) -> Self {
        Self {
            user: String::new(),
            project: project.into(),
            roles: vec!["member".into(), "reader".into()],
            is_trusted: false,
        }
    }

    pub fn has_role(&self, role: &str) -> bool {
        self.roles.iter().any(|held| held == role)
    }

    pub fn is_admin(&self) -> bool {
        self.has_role("admin")
    }

    /// Whether it may see and change what belongs to `project`.
    pub fn owns(&self, project: &str) -> bool {
        self.project == project || self.is_admin()
    }

    pub fn require_admin(&self, action: &str) -> Result<(), Refusal> {
        if self.is_admin() { Ok(()) } else { Err(Refusal::policy(action)) }
    }
}

/// A request that has been authenticated and has its microversion.
pub(crate) struct Call<'a> {
    pub request: &'a Request,
    pub caller: Caller,
    /// The minor part of the microversion.
    pub version: u16,
    /// `http://127.0.0.1:PORT`
    pub origin: &'a str,
    /// The message with which the work that this request starts is to fail.
    pub doom: Option<String>,
}

impl Deref for Call<'_> {
    type Target = Request;

    fn deref(&self) -> &Request {
        self.request
    }
}
