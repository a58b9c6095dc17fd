//! Services that are not REST.
//!
//! Plugins and the engine speak plain REST to every kind. A kind may say that the service takes one
//! of its requests in another form, such as an action at one path, or a patch of its parent. The
//! host then builds that form itself, so the ids in it are those that the grant has vouched for.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::http::{Reading, Sought};
use crate::ids::{encode, id_in};
use crate::{Method, Object, Request, Response, Wired, is_default};

/// What can be done with objects of a kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Verb {
    Create,
    Read,
    List,
    Update,
    Delete,
}

/// Where a request names its action.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionPlace {
    /// A header, such as `X-Amz-Target`.
    Header(String),
    /// A parameter of the query or of a form, such as `Action`.
    Parameter(String),
    /// A field at the top of a JSON body, such as `method`.
    Field(String),
}

/// The form in which a service takes one of a kind's requests.
///
/// In its texts, `{0}`, `{1}` and so on stand for the parents' ids, and then the parts of the id.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wire {
    /// The method.
    pub method: Method,
    /// The path.
    pub path: String,
    /// The action, and where it goes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub action: Option<(ActionPlace, String)>,
    /// The query's parameters.
    #[serde(default, skip_serializing_if = "is_default")]
    pub query: Vec<(String, String)>,
    /// The body's media type, if not `application/json`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub content_type: Option<String>,
    /// The JSON body, if it has more than the plugin's fields.
    #[serde(default, skip_serializing_if = "is_default")]
    pub body: Option<Value>,
    /// A pointer to the object in it that takes the plugin's fields. They replace none of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields_at: String,
    /// A pointer to what the answer is about. If a read finds a list there, the object is the
    /// item with its id.
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer_at: String,
    /// Words in a refusal that mean that the object does not exist.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gone: Vec<String>,
    /// For a list: a pointer to the token for the next page, and the parameter that takes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub page: Option<(String, String)>,
}

/// Puts values in the place of `{0}` and its like, in one pass.
fn fill(text: &str, values: &[String]) -> String {
    let mut pieces = text.split('{');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |filled, piece| {
        let place = piece.split_once('}');
        match place.and_then(|(at, rest)| Some((values.get(at.parse::<usize>().ok()?)?, rest))) {
            Some((value, rest)) => filled + value + rest,
            None => filled + "{" + piece,
        }
    })
}

/// The manifest's parser bounds the recursion.
fn fill_value(template: &Value, values: &[String]) -> Value {
    match template {
        Value::String(text) => fill(text, values).into(),
        Value::Array(items) => items.iter().map(|it| fill_value(it, values)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| (name.clone(), fill_value(it, values))).collect()
        }
        other => other.clone(),
    }
}

impl Wire {
    /// The request in this form. `values` are the ids, and `given` the plugin's fields.
    pub(crate) fn apply(
        &self,
        verb: Verb,
        values: &[String],
        given: Object,
        plain: &Request,
    ) -> Request {
        let encoded = Vec::from_iter(values.iter().map(|value| encode(value)));
        let mut request = Request::new(&plain.service, self.method, fill(&self.path, &encoded));
        request.microversion.clone_from(&plain.microversion);
        request.query.extend(self.query.iter().map(|(key, it)| (key.clone(), fill(it, values))));
        let mut body = self.body.as_ref().map_or(json!({}), |it| fill_value(it, values));
        match (&self.action, &mut body) {
            (Some((ActionPlace::Header(name), action)), _) => {
                request.headers.push((name.clone(), action.clone()));
            }
            (Some((ActionPlace::Parameter(name), action)), _) => {
                request.query.push((name.clone(), action.clone()));
            }
            (Some((ActionPlace::Field(name), action)), Value::Object(body)) => {
                body.insert(name.clone(), json!(action));
            }
            _ => {}
        }
        if matches!(self.method, Method::Post | Method::Put | Method::Patch) {
            if let Some(Value::Object(own)) = body.pointer_mut(&self.fields_at) {
                // Some services match the names of fields in any case.
                let is_free = |name: &str| !own.keys().any(|it| it.eq_ignore_ascii_case(name));
                let added = Vec::from_iter(given.into_iter().filter(|(name, _)| is_free(name)));
                own.extend(added);
            }
            request.body = body.to_string().into_bytes();
            request.headers.extend(self.content_type.clone().map(|it| ("Content-Type".into(), it)));
        } else if verb == Verb::List {
            let own = request.query.clone();
            let is_free = |name: &str| !own.iter().any(|it| it.0.eq_ignore_ascii_case(name));
            request.query.extend(plain.query.iter().filter(|(name, _)| is_free(name)).cloned());
        }
        request
    }
}

impl Request {
    /// A POST whose action only reads, as the read that it is.
    pub fn as_read(&self) -> Self {
        let wired = Some(Wired { request: self.clone(), reading: None }.into());
        Self { method: Method::Get, wired, ..self.clone() }
    }

    /// The request that leaves for this one.
    pub fn as_sent(&self) -> &Self {
        self.wired.as_ref().map_or(self, |wired| &wired.request)
    }

    /// The request as its plugin would write it.
    pub fn as_written(&self) -> &Self {
        self.wired.as_ref().filter(|it| it.reading.is_none()).map_or(self, |wired| &wired.request)
    }
}

impl Wired {
    /// The action that the kind has put in the request.
    pub fn action(&self) -> Option<&str> {
        self.reading.as_ref()?.action.as_deref()
    }

    /// Turns the service's answer into the one that a REST service would give.
    pub fn read(&self, mut response: Response) -> Response {
        let Some(reading) = &self.reading else { return response };
        let text = String::from_utf8_lossy(&response.body);
        if (400..500).contains(&response.status) && reading.gone.iter().any(|it| text.contains(it))
        {
            response.status = 404;
        }
        let Some(mut body) = response.json().filter(|_| response.is_success()) else {
            return response;
        };
        if let Some((token, parameter)) = &reading.page
            && let Some(token) = body.pointer(token).and_then(Value::as_str)
            && !token.is_empty()
        {
            let link = format!("<?{}={}>; rel=next", encode(parameter), encode(token));
            response.headers.insert(0, ("link".to_owned(), link));
        }
        let found = body.pointer_mut(&reading.answer_at).map(Value::take).unwrap_or_default();
        let found = match (&reading.sought, found) {
            (Sought::All, Value::Array(items)) => {
                items.into_iter().map(|it| as_object(reading, it)).collect()
            }
            (Sought::One { id, ignores_case }, Value::Array(items)) => {
                let is_it = |item: &Value| {
                    let its = id_in(item, &reading.id_names, reading.id_is_url);
                    its.is_some_and(|its| {
                        its == *id || (*ignores_case && its.eq_ignore_ascii_case(id))
                    })
                };
                let item = items.into_iter().find(is_it);
                response.status = if item.is_some() { response.status } else { 404 };
                item.unwrap_or_default()
            }
            (_, other) => as_object(reading, other),
        };
        let body = match (&reading.key, body) {
            // A list keeps its link to the next page.
            (Some(key), Value::Object(mut page)) if reading.answer_at == format!("/{key}") => {
                page.insert(key.clone(), found);
                page.into()
            }
            (Some(key), _) => json!({key: found}),
            (None, _) => found,
        };
        Response { body: body.to_string().into_bytes(), ..response }
    }
}

/// Some lists hold only ids.
fn as_object(reading: &Reading, item: Value) -> Value {
    match (&item, reading.id_names.as_slice()) {
        (Value::String(_), [name]) => json!({name: item}),
        _ => item,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Capabilities;

    fn declared() -> Capabilities {
        let update = json!({
            "method": "PATCH", "path": "/zones/{0}", "fields_at": "/sets/0",
            "body": {"sets": [{"name": "{1}", "change": "REPLACE"}]},
        });
        let read = json!({"method": "GET", "path": "/zones/{0}", "answer_at": "/sets"});
        let list = json!({
            "method": "POST", "path": "/", "action": [{"header": "Target"}, "List"],
            "answer_at": "/Names", "page": ["/Next", "From"], "gone": ["NoSuchZone"],
        });
        let set = json!({
            "service": "s", "path": "/zones/{parent}/sets", "id_field": "name",
            "sent_as": {"update": update, "read": read, "list": list},
        });
        serde_json::from_value(json!({"objects": {"set": set}})).unwrap()
    }

    fn answered(request: &Request, status: u16, body: Value) -> Response {
        let response = Response { status, headers: Vec::new(), body: body.to_string().into() };
        declared().route(request).wired.unwrap().read(response)
    }

    #[test]
    fn a_plugins_fields_and_ids_cannot_change_what_the_kind_has_fixed() {
        let body = json!({"ttl": 5, "NAME": "other", "change": "DELETE"}).to_string().into();
        let plain = Request::new("s", Method::Put, "/zones/a%3F/sets/%7B0%7D%22");
        let routed = declared().route(&Request { body, ..plain });
        let sent = routed.as_sent();
        assert_eq!((sent.method, &*sent.path), (Method::Patch, "/zones/a%3F"));
        let expected = json!({"sets": [{"name": "{0}\"", "change": "REPLACE", "ttl": 5}]});
        assert_eq!(serde_json::from_slice::<Value>(&sent.body).unwrap(), expected);
    }

    #[test]
    fn a_read_picks_its_object_out_of_the_parent() {
        let zone = json!({"sets": [{"name": "a"}, {"name": "b"}]});
        let read = |name| Request::new("s", Method::Get, format!("/zones/z/sets/{name}"));
        assert_eq!(answered(&read("b"), 200, zone.clone()).json(), Some(json!({"name": "b"})));
        assert_eq!(answered(&read("c"), 200, zone).status, 404);
    }

    #[test]
    fn a_list_of_names_comes_as_objects_with_a_link_to_the_next_page() {
        let list = Request::new("s", Method::Get, "/zones/z/sets");
        let page = answered(&list, 200, json!({"Names": ["a"], "Next": "x&y"}));
        assert_eq!(page.json(), Some(json!([{"name": "a"}])));
        assert_eq!(page.headers[0].1, "<?From=x%26y>; rel=next");
        assert_eq!(answered(&list, 400, json!({"type": "NoSuchZone"})).status, 404);
    }
}
