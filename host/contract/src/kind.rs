//! Kinds of cloud object: where a service keeps them, and what addresses one.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::http::{Reading, Sought};
use crate::ids::{encode, end_of_url, id_in, text_of};
use crate::{Method, Object, Request, Verb, Wire, Wired, is_default, segments_of};

/// The segment of a kind's path that stands for a parent's id.
pub const PARENT: &str = "{parent}";

/// How a service lays out one kind of object, so that the host can keep the
/// ledger, find, poll and sweep without knowing the service.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ObjectKind {
    /// A catalog type or a named endpoint.
    pub service: String,
    /// The microversion for the host's own reads and deletes.
    #[serde(skip_serializing_if = "is_default")]
    pub microversion: Option<String>,
    /// The collection. `<path>/<id>` reads and deletes one object. Each `{parent}` in it stands for
    /// a segment of the id of an object that holds it: `/pools/{parent}/members`.
    pub path: String,
    /// The request that makes one.
    #[serde(skip_serializing_if = "is_default")]
    pub made_by: MadeBy,
    /// The key that wraps one object in a body, if any: `server`.
    #[serde(skip_serializing_if = "is_default")]
    pub envelope: Option<String>,
    /// Where whole objects are listed, if not at `path`: `/servers/detail`.
    #[serde(skip_serializing_if = "is_default")]
    pub list_path: Option<String>,
    /// The key that holds a page's array, if any: `servers`.
    #[serde(skip_serializing_if = "is_default")]
    pub list_key: Option<String>,
    /// The field that addresses an object, if not `id`.
    #[serde(skip_serializing_if = "is_default")]
    pub id_field: Option<String>,
    /// Several fields that address an object together. Its id is their values, joined by slashes.
    #[serde(skip_serializing_if = "is_default")]
    pub id_fields: Vec<String>,
    /// The id field holds a URL, whose last segment is the id.
    #[serde(skip_serializing_if = "is_default")]
    pub id_is_url: bool,
    /// Fields, or pointers to fields, that no two objects have the same values in. They find an
    /// object in place of a marker.
    #[serde(skip_serializing_if = "is_default")]
    pub natural_key: Vec<String>,
    /// Several objects may have one natural key. The host notes those that have it before a create.
    #[serde(skip_serializing_if = "is_default")]
    pub key_repeats: bool,
    /// The service takes capital and small letters in a natural key for the same.
    #[serde(skip_serializing_if = "is_default")]
    pub ignores_case: bool,
    /// The field that `find` compares, if not `name`.
    #[serde(skip_serializing_if = "is_default")]
    pub name_field: Option<String>,
    /// The query parameter that narrows a list to a name, if the service has
    /// one that takes the name literally.
    #[serde(skip_serializing_if = "is_default")]
    pub name_filter: Option<String>,
    /// The query that narrows a list to a marker, which stands for `{marker}`.
    /// With or without it, the host looks for the marker in each object's body.
    #[serde(skip_serializing_if = "is_default")]
    pub marker_query: Vec<(String, String)>,
    /// Pointers to fields that hold the id of what an object belongs to, such as
    /// a port's `/device_id`, or a list of such ids. They decide what `{related:KIND}` matches.
    #[serde(skip_serializing_if = "is_default")]
    pub belongs_to: Vec<String>,
    /// A pointer to a field that holds the id of what an object was filled from, such as a
    /// backup. It tells a copy, which has the original's marker too, from a twin.
    #[serde(skip_serializing_if = "is_default")]
    pub source_field: Option<String>,
    /// The custom constraint that asks whether an object of this kind exists.
    #[serde(skip_serializing_if = "is_default")]
    pub constraint: Option<KindConstraint>,
    /// How the service really takes some of the kind's requests, if it is not REST.
    #[serde(skip_serializing_if = "is_default")]
    pub sent_as: BTreeMap<Verb, Wire>,
    /// What stands for each `{parent}`, once that is known.
    #[serde(skip)]
    pub parents: Vec<String>,
}

/// The requests that can make an object.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MadeBy {
    /// A POST to the collection, whose answer has the id.
    #[default]
    Post,
    /// The same with PUT.
    Put,
    /// A PUT to `<path>/<id>`, with an id that the plugin chooses. That id is its natural key.
    PutAtId,
}

/// A custom constraint that a kind provides.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KindConstraint {
    /// What templates call it, such as `nova.flavor`. It has a dot.
    pub name: String,
    /// What messages call an object, if not what the name ends in.
    #[serde(skip_serializing_if = "is_default")]
    pub noun: Option<String>,
    /// A value must be an id. Otherwise a name will do too.
    #[serde(skip_serializing_if = "is_default")]
    pub by_id: bool,
    /// The empty text passes too.
    #[serde(skip_serializing_if = "is_default")]
    pub or_empty: bool,
    /// The service's extension without which there are no such objects.
    #[serde(skip_serializing_if = "is_default")]
    pub extension: Option<String>,
}

/// What a request does to a kind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recognised {
    /// The kind's name, with the ids of the parents.
    pub kind: String,
    /// For a kind that is made by a PUT at its id, a create cannot be told from an update here.
    pub verb: Verb,
    /// The object, unless the request is for the collection.
    pub id: Option<String>,
}

impl ObjectKind {
    /// How many segments of its path are parents'.
    pub fn parent_count(&self) -> usize {
        self.path.matches(PARENT).count()
    }

    /// How many segments an id takes.
    pub fn id_length(&self) -> usize {
        self.id_fields.len().max(1)
    }

    /// The kind below these parents, if it has as many.
    pub fn below(&self, parents: Vec<String>) -> Option<Cow<'_, Self>> {
        let fits = parents.len() == self.parent_count() && !parents.iter().any(String::is_empty);
        fits.then(|| match parents.is_empty() {
            true => Cow::Borrowed(self),
            false => Cow::Owned(Self { parents, ..self.clone() }),
        })
    }

    fn filled(&self, path: &str) -> String {
        self.parents.iter().fold(path.to_owned(), |path, id| path.replacen(PARENT, &encode(id), 1))
    }

    /// The request that reads or deletes one object.
    pub fn object_request(&self, method: Method, id: &str) -> Request {
        let parts = Vec::from_iter(id.splitn(self.id_length(), '/').map(encode));
        let path = format!("{}/{}", self.filled(&self.path), parts.join("/"));
        let verb = if method == Method::Delete { Verb::Delete } else { Verb::Read };
        self.ready(verb, Some(id), Request::new(&self.service, method, path))
    }

    /// The request for a page of a list.
    pub fn list_request(&self, query: &[(String, String)]) -> Request {
        let path = self.filled(self.list_path.as_ref().unwrap_or(&self.path));
        let request = Request::new(&self.service, Method::Get, path);
        self.ready(Verb::List, None, Request { query: query.to_vec(), ..request })
    }

    fn ready(&self, verb: Verb, id: Option<&str>, request: Request) -> Request {
        let request = Request { microversion: self.microversion.clone(), ..request };
        Request { wired: self.wire(verb, id, &request), ..request }
    }

    pub(crate) fn wire(
        &self,
        verb: Verb,
        id: Option<&str>,
        request: &Request,
    ) -> Option<Arc<Wired>> {
        let wire = self.sent_as.get(&verb)?;
        let parts = id.into_iter().flat_map(|id| id.splitn(self.id_length(), '/'));
        let values = Vec::from_iter(self.parents.iter().cloned().chain(parts.map(str::to_owned)));
        let sought = match (verb, id) {
            (Verb::List, _) => Sought::All,
            (Verb::Read, Some(id)) => {
                Sought::One { id: id.to_owned(), ignores_case: self.ignores_case }
            }
            _ => Sought::Whatever,
        };
        let reading = Reading {
            sought,
            id_names: self.id_names().into_iter().map(str::to_owned).collect(),
            id_is_url: self.id_is_url,
            key: if verb == Verb::List { &self.list_key } else { &self.envelope }.clone(),
            answer_at: wire.answer_at.clone(),
            gone: wire.gone.clone(),
            page: wire.page.clone(),
            action: wire.action.as_ref().map(|(_, action)| action.clone()),
        };
        let request = wire.apply(verb, &values, self.given(verb, request), request);
        Some(Arc::new(Wired { request, reading: Some(reading) }))
    }

    /// The fields that the plugin has a say in.
    fn given(&self, verb: Verb, plain: &Request) -> Object {
        match verb {
            Verb::Create | Verb::Update => {
                let body: Value = serde_json::from_slice(&plain.body).unwrap_or_default();
                self.unwrap(&body).and_then(Value::as_object).cloned().unwrap_or_default()
            }
            Verb::List => {
                plain.query.iter().map(|(key, it)| (key.clone(), it.as_str().into())).collect()
            }
            Verb::Read | Verb::Delete => Object::new(),
        }
    }

    pub(crate) fn recognise(&self, name: &str, request: &Request) -> Option<Recognised> {
        if request.service != self.service {
            return None;
        }
        let actual = segments_of(&request.path);
        let at = |path: &str, verb, id_length: usize| {
            let shape = segments_of(path);
            let (collection, id) = actual.split_at_checked(shape.len())?;
            let pairs = || shape.iter().zip(collection);
            let fits = pairs().all(|(wanted, segment)| wanted == PARENT || wanted == segment);
            let parents = pairs().filter(|(wanted, _)| *wanted == PARENT).map(|it| &**it.1);
            (fits && id.len() == id_length).then(|| Recognised {
                kind: Vec::from_iter(std::iter::once(name).chain(parents)).join("/"),
                verb,
                id: (id_length > 0).then(|| id.join("/")),
            })
        };
        let one = |verb| at(&self.path, verb, self.id_length());
        match (request.method, self.made_by) {
            (Method::Post, MadeBy::Post) => at(&self.path, Verb::Create, 0),
            (Method::Put, MadeBy::Put) => at(&self.path, Verb::Create, 0).or(one(Verb::Update)),
            (Method::Put | Method::Patch, _) => one(Verb::Update),
            (Method::Get, _) => {
                at(self.list_path.as_ref().unwrap_or(&self.path), Verb::List, 0).or(one(Verb::Read))
            }
            (Method::Delete, _) => one(Verb::Delete),
            (Method::Post | Method::Head, _) => None,
        }
    }

    /// The object in the body of an answer about one object.
    pub fn unwrap<'a>(&self, body: &'a Value) -> Option<&'a Value> {
        match &self.envelope {
            Some(key) => body.get(key),
            None => Some(body),
        }
    }

    /// The names of the fields that make an id.
    pub fn id_names(&self) -> Vec<&str> {
        match self.id_fields.is_empty() {
            true => vec![self.id_field.as_deref().unwrap_or("id")],
            false => self.id_fields.iter().map(String::as_str).collect(),
        }
    }

    /// An object's id.
    pub fn id_of(&self, object: &Value) -> Option<String> {
        id_in(object, &self.id_names(), self.id_is_url)
    }

    /// The id in a text that a user gives for one, which for some kinds may be the object's URL.
    pub fn plain_id<'a>(&self, text: &'a str) -> &'a str {
        if self.id_is_url { end_of_url(text).unwrap_or(text) } else { text }
    }

    /// Whether an object is found again by a natural key, and not by a marker.
    pub fn is_keyed(&self) -> bool {
        self.made_by == MadeBy::PutAtId || !self.natural_key.is_empty()
    }

    /// Whether its natural key is its id, so that a read finds it.
    pub fn is_keyed_by_id(&self) -> bool {
        self.made_by == MadeBy::PutAtId || self.natural_key == self.id_names()
    }

    /// An object's natural key: the values of its fields, joined by slashes.
    pub fn key_of(&self, object: &Value) -> Option<String> {
        let field = |name: &String| object.pointer(name).or_else(|| object.get(name));
        let parts = self.natural_key.iter().map(|name| text_of(field(name)?));
        parts.collect::<Option<Vec<_>>>().map(|parts| parts.join("/"))
    }

    /// Whether two ids or natural keys mean the same object.
    pub fn is_same_key(&self, one: &str, other: &str) -> bool {
        one == other || (self.ignores_case && one.eq_ignore_ascii_case(other))
    }

    /// Whether it is listed outside its own collection. What such a list shows proves nothing of
    /// the object that has the same id there.
    pub fn is_listed_elsewhere(&self) -> bool {
        let own = segments_of(self.path.trim_end_matches('/'));
        self.list_path.as_ref().is_some_and(|list| !segments_of(list).starts_with(&own))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Capabilities;

    fn declared() -> Capabilities {
        let record = json!({
            "service": "s", "path": "/zones/{parent}/records", "made_by": "put_at_id",
            "id_fields": ["name", "type"],
        });
        let policy =
            json!({"service": "s", "path": "/policy", "list_path": "/policies", "made_by": "put"});
        serde_json::from_value(json!({"objects": {"record": record, "policy": policy}})).unwrap()
    }

    #[test]
    fn a_request_is_recognised_by_its_method_and_the_shape_of_its_path() {
        for (method, path, expected) in [
            (Method::Put, "/policy", Some(("policy", Verb::Create, None))),
            (Method::Put, "/policy/7", Some(("policy", Verb::Update, Some("7")))),
            (Method::Get, "/policies", Some(("policy", Verb::List, None))),
            (Method::Post, "/policy", None),
            (Method::Get, "/zones/a%20b/records", Some(("record/a b", Verb::List, None))),
            (Method::Get, "/zones/z/records/w/A", Some(("record/z", Verb::Read, Some("w/A")))),
            (Method::Delete, "/zones/z/records/w", None),
        ] {
            let found = declared().recognise(&Request::new("s", method, path));
            let found = found.as_ref().map(|it| (&*it.kind, it.verb, it.id.as_deref()));
            assert_eq!(found, expected, "{method} {path}");
        }
    }

    #[test]
    fn ids_stay_text_in_a_path_and_a_kind_needs_all_its_parents() {
        let all = declared();
        let request = all.kind("record/{parent}?").unwrap().object_request(Method::Get, "*.a/A/B");
        assert_eq!(request.path, "/zones/%7Bparent%7D%3F/records/%2A.a/A%2FB");
        assert!(["record", "record/", "record/a/b"].iter().all(|it| all.kind(it).is_none()));
    }

    #[test]
    fn an_id_may_be_the_end_of_a_url() {
        let id_field = Some("ref".to_owned());
        let kind = ObjectKind { id_field, id_is_url: true, ..ObjectKind::default() };
        assert_eq!(kind.id_of(&json!({"ref": "https://keys/v1/secrets/7f"})).unwrap(), "7f");
    }
}
