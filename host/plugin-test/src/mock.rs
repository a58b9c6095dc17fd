//! A stand-in for a REST service. It answers from the fixture's script, and
//! otherwise keeps the objects of the kinds that the manifest declares.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::Query;
use axum::http::{self, StatusCode, Uri};
use axum::{Json, Router};
use cresset_contract::{
    Capabilities, MadeBy, Method, Object, ObjectKind, Recognised, Request, Verb,
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// What the fixture says about one service.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mock {
    /// By kind, fields that the service gives each new object, such as its status.
    fields: BTreeMap<String, Object>,
    /// The first that matches a request answers it.
    routes: Vec<Scripted>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Scripted {
    method: Method,
    /// `*` is any one segment.
    path: String,
    /// 200 if left out.
    status: Option<u16>,
    #[serde(default)]
    body: Value,
    /// How many requests it answers before it steps aside. All, if left out.
    times: Option<u32>,
}

/// A mock on a loopback port. Dropping it stops it.
pub struct Service {
    pub url: String,
    state: Arc<Mutex<State>>,
    server: JoinHandle<()>,
}

struct State {
    name: String,
    script: Mock,
    kinds: Capabilities,
    /// By the kind's name with the ids of the parents, and by id.
    objects: BTreeMap<(String, String), Object>,
}

type Reply = (u16, Value);

impl Service {
    pub async fn start(
        name: &str,
        script: Mock,
        objects: BTreeMap<String, ObjectKind>,
    ) -> Result<Self> {
        let kinds =
            Capabilities { objects: objects.into_iter().collect(), ..Capabilities::default() };
        let state = State { name: name.to_owned(), script, kinds, objects: BTreeMap::new() };
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        let handle = move |method: http::Method, uri: Uri, Query(query): Query<_>, body: Bytes| {
            let body = serde_json::from_slice(&body).unwrap_or_default();
            let (status, body) = shared.lock().answer(method.as_str(), uri.path(), query, body);
            async move { (StatusCode::from_u16(status).unwrap_or_default(), Json(body)) }
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}", listener.local_addr()?);
        let serving = axum::serve(listener, Router::new().fallback(handle));
        Ok(Self { url, state, server: tokio::spawn(async { drop(serving.await) }) })
    }

    /// The collection and id of each object.
    pub fn objects(&self) -> Vec<(String, String)> {
        let state = self.state.lock();
        let place = |(name, id): &(String, String)| {
            Some((state.kinds.kind(name)?.path.clone(), id.clone()))
        };
        state.objects.keys().filter_map(place).collect()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Scripted {
    fn matches(&self, method: &str, path: &str) -> bool {
        let (pattern, actual) = (self.path.split('/'), path.split('/'));
        self.method.as_str() == method
            && self.times != Some(0)
            && pattern.clone().count() == actual.clone().count()
            && pattern.zip(actual).all(|(wanted, segment)| wanted == "*" || wanted == segment)
    }
}

impl State {
    fn answer(
        &mut self,
        method: &str,
        path: &str,
        query: Vec<(String, String)>,
        body: Value,
    ) -> Reply {
        if let Some(route) = self.script.routes.iter_mut().find(|it| it.matches(method, path)) {
            route.times = route.times.map(|times| times - 1);
            return (route.status.unwrap_or(200), route.body.clone());
        }
        let request =
            serde_json::from_value(json!(method)).map(|it| Request::new(&self.name, it, path));
        let found = request.ok().and_then(|request| self.kinds.recognise(&request));
        let known = found.and_then(|it| Some((self.kinds.kind(&it.kind)?.into_owned(), it)));
        let Some((kind, Recognised { kind: name, verb, id })) = known else {
            return refusal(400, &format!("the fixture's mock has no route for {method} {path}"));
        };
        let sent = match &body {
            Value::Array(patch) => patch.iter().filter_map(patched).collect(),
            body => kind.unwrap(body).and_then(Value::as_object).cloned().unwrap_or_default(),
        };
        let key = (name, id.unwrap_or_default());
        match (verb, self.objects.get_mut(&key)) {
            (Verb::List, _) => self.list(&key.0, &kind, &query),
            (Verb::Create, _) => self.create(key, &kind, sent),
            (Verb::Update, None) if method == "PUT" && kind.made_by == MadeBy::PutAtId => {
                self.create(key, &kind, sent)
            }
            (_, None) => refusal(404, "no such object"),
            (Verb::Delete, Some(_)) => {
                let is_inside = |name: &str| format!("{name}/").contains(&format!("/{}/", key.1));
                self.objects.retain(|other, _| *other != key && !is_inside(&other.0));
                (204, Value::Null)
            }
            (_, Some(object)) => {
                object.extend(sent);
                (200, wrapped(kind.envelope.as_ref(), json!(object)))
            }
        }
    }

    /// The id is empty unless the request's path has one.
    fn create(&mut self, (name, id): (String, String), kind: &ObjectKind, sent: Object) -> Reply {
        let plain = name.split('/').next().unwrap_or_default();
        let mut object = self.script.fields.get(plain).cloned().unwrap_or_default();
        object.extend(sent);
        let mut parts = id.split('/').filter(|part| !part.is_empty()).map(str::to_owned);
        let before = if kind.id_is_url { "http://mock.invalid/objects/" } else { "" };
        for field in kind.id_names() {
            let part = parts.next().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
            object.entry(field).or_insert_with(|| format!("{before}{part}").into());
        }
        let key_of = |object: &Object| kind.key_of(&json!(object)).filter(|it| !it.is_empty());
        let key = (name, kind.id_of(&json!(object)).unwrap_or_default());
        let is_twin = |(other, its): (&(String, String), &Object)| {
            *other == key
                || (other.0 == key.0 && key_of(its).is_some() && key_of(its) == key_of(&object))
        };
        if self.objects.iter().any(is_twin) {
            return refusal(409, "such an object exists");
        }
        self.objects.insert(key, object.clone());
        (201, wrapped(kind.envelope.as_ref(), object.into()))
    }

    /// A parameter named after a field keeps the objects that have that value there.
    fn list(&self, name: &str, kind: &ObjectKind, query: &[(String, String)]) -> Reply {
        let passes = |object: &Object, (field, wanted): &(String, String)| match object.get(field) {
            Some(Value::Array(items)) => items.iter().any(|item| item == wanted),
            Some(Value::String(text)) => text == wanted,
            Some(other) => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *other),
            None => true,
        };
        let all = self.objects.iter().filter(|(key, _)| key.0 == name).map(|it| it.1);
        let page: Vec<_> = all.filter(|object| query.iter().all(|it| passes(object, it))).collect();
        (200, wrapped(kind.list_key.as_ref(), json!(page)))
    }
}

/// The field that an operation of JSON Patch sets.
fn patched(operation: &Value) -> Option<(String, Value)> {
    Some((operation["path"].as_str()?.strip_prefix('/')?.to_owned(), operation["value"].clone()))
}

fn wrapped(key: Option<&String>, value: Value) -> Value {
    key.map_or_else(|| value.clone(), |key| json!({key: value}))
}

fn refusal(status: u16, message: &str) -> Reply {
    (status, json!({"message": message}))
}
