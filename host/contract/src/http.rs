//! Requests to cloud services and their answers, free of hosts and credentials.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The HTTP methods that a plugin may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs)]
pub enum Method {
    Get,
    Head,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    /// The method with this upper-case name.
    pub fn parse(name: &str) -> Option<Self> {
        [Self::Get, Self::Head, Self::Post, Self::Put, Self::Patch, Self::Delete]
            .into_iter()
            .find(|method| method.as_str() == name)
    }

    /// Its name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }

    /// Whether a request with it can change the cloud.
    pub fn mutates(self) -> bool {
        !matches!(self, Self::Get | Self::Head)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// One request to a service.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// A catalog type or a named endpoint.
    pub service: String,
    /// Such as `2.79`.
    pub microversion: Option<String>,
    /// The method.
    pub method: Method,
    /// Percent-encoded, below the service's versioned root.
    pub path: String,
    /// Query parameters, not encoded.
    pub query: Vec<(String, String)>,
    /// Headers beyond those that the host sets.
    pub headers: Vec<(String, String)>,
    /// The body. Empty means none.
    #[serde(with = "body")]
    pub body: Vec<u8>,
    /// What leaves in its place, if the service takes it in another form. Only the host sets it.
    #[serde(skip)]
    pub wired: Option<Arc<Wired>>,
}

impl Request {
    /// A request with no query, headers or body, at the service's base version.
    pub fn new(service: impl Into<String>, method: Method, path: impl Into<String>) -> Self {
        Self {
            service: service.into(),
            microversion: None,
            method,
            path: path.into(),
            query: Vec::new(),
            headers: Vec::new(),
            body: Vec::new(),
            wired: None,
        }
    }
}

/// What is really sent for a request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wired {
    /// The request that leaves.
    pub request: Request,
    /// None if it is the plugin's own, whose answer is passed on as it is.
    pub(crate) reading: Option<Reading>,
}

/// What a kind and its wire say of the answer to a request that they have made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Reading {
    pub sought: Sought,
    pub id_names: Vec<String>,
    pub id_is_url: bool,
    /// What a REST service would wrap the answer in.
    pub key: Option<String>,
    pub answer_at: String,
    pub gone: Vec<String>,
    pub page: Option<(String, String)>,
    pub action: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Sought {
    All,
    One { id: String, ignores_case: bool },
    Whatever,
}

/// A service's answer, whatever its status.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// With lower-case names, and none that carries a credential.
    pub headers: Vec<(String, String)>,
    /// The body.
    #[serde(with = "body")]
    pub body: Vec<u8>,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body, if it is JSON.
    pub fn json(&self) -> Option<serde_json::Value> {
        serde_json::from_slice(&self.body).ok()
    }
}

/// Bodies are nearly always text, so the journal keeps them as text when it can.
mod body {
    use base64::prelude::{BASE64_STANDARD, Engine as _};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes { base64: String },
    }

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        match std::str::from_utf8(bytes) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => Stored::Bytes { base64: BASE64_STANDARD.encode(bytes) }.serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        match Stored::deserialize(deserializer)? {
            Stored::Text(text) => Ok(text.into_bytes()),
            Stored::Bytes { base64 } => BASE64_STANDARD.decode(base64).map_err(de::Error::custom),
        }
    }
}
