//! Puts credentials into requests, and keeps them out of answers.

use cresset_contract::{Fault, Request, Response};
use memchr::memmem;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

use crate::{Error, Secret, services};

/// The header that carries a Keystone token to a service.
pub const AUTH_TOKEN: &str = "x-auth-token";
/// The header that carries the token that Keystone issues or checks.
pub const SUBJECT_TOKEN: &str = "x-subject-token";

/// Never passed from a caller to a service, or back.
const CREDENTIALS: [&str; 10] = [
    AUTH_TOKEN,
    SUBJECT_TOKEN,
    "x-service-token",
    "x-storage-token",
    "x-auth-key",
    "openstack-auth-receipt",
    "authorization",
    "proxy-authorization",
    "cookie",
    "set-cookie",
];

/// They decide where a request goes, where it ends or what it does.
const FRAMING: [&str; 7] = [
    "host",
    "connection",
    "content-length",
    "transfer-encoding",
    "upgrade",
    "expect",
    "x-http-method-override",
];

/// Zaqar refuses any request that names no client.
const ZAQAR_CLIENT: &str = "6f0c1f0e-52d4-4b7a-9c55-c2e55e7c0de1";

/// A shorter secret could occur in an answer by chance.
const SHORTEST_SCRUBBED: usize = 8;

/// The first header of an answer that has this lower-case name.
pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

/// The headers of a request that takes and gives JSON.
pub fn json_headers(has_body: bool) -> HeaderMap {
    let json = HeaderValue::from_static("application/json");
    let mut headers = HeaderMap::from_iter([(ACCEPT, json.clone())]);
    if has_body {
        headers.insert(CONTENT_TYPE, json);
    }
    headers
}

/// A request's headers, but for its credential.
pub fn of_request(request: &Request) -> Result<HeaderMap, Fault> {
    let mut headers = json_headers(!request.body.is_empty());
    let mut set = |name: &str, value: &str| {
        let invalid = |why| Fault::new(Fault::INVALID, format!("the header {name:?} {why}"));
        let name = HeaderName::try_from(name).map_err(|_| invalid("has a malformed name"))?;
        if CREDENTIALS.contains(&name.as_str()) || FRAMING.contains(&name.as_str()) {
            return Err(invalid("is set by the host alone"));
        }
        let value = HeaderValue::try_from(value).map_err(|_| invalid("has a malformed value"))?;
        headers.try_insert(name, value).map(drop).map_err(|_| invalid("is one too many"))
    };
    match services::canonical(&request.service) {
        "messaging" => set("client-id", ZAQAR_CLIENT)?,
        // Mistral labels the JSON that it gives for a workflow as plain text.
        "workflow" => set("accept", "application/json, text/plain")?,
        _ => {}
    }
    for (name, value) in &request.headers {
        set(name, value)?;
    }
    if let Some(version) = &request.microversion {
        for (name, value) in services::microversion_headers(&request.service, version) {
            set(name, &value)?;
        }
    }
    Ok(headers)
}

/// Adds a header whose value must stay out of logs.
pub fn add_secret(headers: &mut HeaderMap, name: &str, secret: &Secret) -> Result<(), Error> {
    let unusable = || Error::Config(format!("the secret for {name:?} does not fit in a header"));
    let mut value = HeaderValue::try_from(secret.expose()).map_err(|_| unusable())?;
    value.set_sensitive(true);
    let name = HeaderName::try_from(name).map_err(|_| unusable())?;
    headers.try_insert(name, value).map(drop).map_err(|_| unusable())
}

/// The texts that no answer may repeat.
fn scrubbed(sent: &[Secret]) -> impl Iterator<Item = &str> {
    let form = |whole| {
        // In `Bearer abc` the last word is the secret.
        let last =
            str::split_once(whole, ' ').map(|(_, rest)| rest).filter(|rest| !rest.contains(' '));
        last.filter(|last| last.len() >= SHORTEST_SCRUBBED).unwrap_or(whole)
    };
    sent.iter().map(Secret::expose).map(form).filter(|secret| secret.len() >= SHORTEST_SCRUBBED)
}

/// Whether a request's path, query or body has a text that [`scrub`] would mask in its answer.
pub fn holds_secret(request: &Request, sent: &[Secret]) -> bool {
    let segments = cresset_contract::segments_of(&request.path);
    let texts = || segments.iter().chain(request.query.iter().map(|(_, value)| value));
    scrubbed(sent).any(|secret| {
        texts().any(|text| text.contains(secret))
            || memmem::find(&request.body, secret.as_bytes()).is_some()
    })
}

/// Removes every credential from an answer: the usual headers, `own_header`, and any echo of the
/// secrets that were sent.
pub fn scrub(response: &mut Response, own_header: &str, sent: &[Secret]) {
    let is_secret = |name: &str| {
        CREDENTIALS.contains(&name)
            || name.starts_with("x-account-meta-temp-url-key")
            || own_header.eq_ignore_ascii_case(name)
    };
    response.headers.retain(|(name, _)| !is_secret(name));

    for secret in scrubbed(sent) {
        response.headers.retain(|(_, value)| !value.contains(secret));
        let echoes: Vec<usize> = memmem::find_iter(&response.body, secret).collect();
        for start in echoes {
            response.body[start..start + secret.len()].fill(b'*');
        }
    }
}
