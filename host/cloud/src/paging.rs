//! Reads one page of a list, in any of the shapes that services give it.

use cresset_contract::{Fault, ObjectKind, Request, Response};
use serde_json::Value;

use crate::headers::header;
use crate::message::refusal;

/// Some of a collection's objects.
pub struct Page {
    pub objects: Vec<Value>,
    /// The query of the next page. A link's host and path are never used: they
    /// are often wrong behind a proxy, and the token must not leave the endpoint.
    pub next: Option<Vec<(String, String)>>,
}

impl Page {
    pub fn read(kind: &ObjectKind, request: &Request, response: &Response) -> Result<Self, Fault> {
        if !response.is_success() {
            return Err(refusal(request, response));
        }
        let mut body = if response.status == 204 { None } else { response.json() };
        let link = body.as_ref().and_then(|body| link_in_body(kind, body));
        let next = link.or_else(|| link_in_header(response)).and_then(query_of);
        let array = match (&kind.list_key, &mut body) {
            (Some(key), Some(body)) => body.get_mut(key).map(Value::take),
            (_, body) => body.take(),
        };
        let objects: Vec<Value> = match array {
            Some(Value::Array(items)) => items.into_iter().map(|item| bare(kind, item)).collect(),
            _ if response.status == 204 => Vec::new(),
            _ => {
                let Request { service, path, .. } = request;
                let message = format!("the answer of {service} to GET {path} holds no list");
                return Err(Fault::new(Fault::FAILED, message));
            }
        };
        let next = next.filter(|next| !objects.is_empty() || *next != request.query);
        Ok(Self { objects, next })
    }
}

/// Nova wraps each key pair of a list in its envelope.
fn bare(kind: &ObjectKind, mut item: Value) -> Value {
    match kind.envelope.as_ref().filter(|_| kind.id_of(&item).is_none()) {
        Some(key) => item.get_mut(key).map(Value::take).unwrap_or(item),
        None => item,
    }
}

fn link_in_body<'a>(kind: &ObjectKind, body: &'a Value) -> Option<&'a str> {
    let own = kind.list_key.as_ref().and_then(|key| body.get(format!("{key}_links")));
    let related = [own, body.get("links")].into_iter().flatten().filter_map(Value::as_array);
    let by_relation = related.flatten().find(|link| link["rel"] == "next");
    by_relation
        .and_then(|link| link["href"].as_str())
        .or(body["next"].as_str())
        .or(body["links"]["next"].as_str())
}

/// RFC 8288: `Link: <url>; rel="next", <url>; rel="last"`.
fn link_in_header(response: &Response) -> Option<&str> {
    header(response, "link")?.split('<').find_map(|link| {
        let (target, parameters) = link.split_once('>')?;
        let mut parameters = parameters.split([';', ',']).map(str::trim);
        parameters.any(|text| matches!(text, "rel=\"next\"" | "rel=next")).then_some(target)
    })
}

fn query_of(link: &str) -> Option<Vec<(String, String)>> {
    let (_, query) = link.split_once('?')?;
    Some(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect())
}
