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
use cresset_contract::{Method, Object, ObjectKind};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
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
    script: Mock,
    kinds: Vec<(String, ObjectKind)>,
    /// By collection and id.
    objects: BTreeMap<(String, String), Object>,
}

type Reply = (u16, Value);

impl Service {
    pub async fn start(script: Mock, kinds: Vec<(String, ObjectKind)>) -> Result<Self> {
        let state = Arc::new(Mutex::new(State { script, kinds, objects: BTreeMap::new() }));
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
        self.state.lock().objects.keys().cloned().collect()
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
        for (name, kind) in self.kinds.clone() {
            let sent = kind.unwrap(&body).and_then(Value::as_object).cloned().unwrap_or_default();
            match (method, path.rsplit_once('/')) {
                ("POST", _) if path == kind.path => return self.create(&name, &kind, sent),
                ("GET", _) if path == kind.list_path.as_ref().unwrap_or(&kind.path) => {
                    return self.list(&kind, &query);
                }
                (_, Some((parent, id))) if parent == kind.path => {
                    return self.one(
                        method,
                        &kind,
                        &percent_decode_str(id).decode_utf8_lossy(),
                        sent,
                    );
                }
                _ => {}
            }
        }
        refusal(400, &format!("the fixture's mock has no route for {method} {path}"))
    }

    fn create(&mut self, name: &str, kind: &ObjectKind, sent: Object) -> Reply {
        let mut object = self.script.fields.get(name).cloned().unwrap_or_default();
        object.extend(sent);
        let field = kind.id_field.as_deref().unwrap_or("id");
        object.entry(field).or_insert_with(|| uuid::Uuid::new_v4().to_string().into());
        let key = (kind.path.clone(), kind.id_of(&json!(object)).unwrap_or_default());
        if self.objects.contains_key(&key) {
            return refusal(409, "an object with that id exists");
        }
        self.objects.insert(key, object.clone());
        (201, wrapped(kind.envelope.as_ref(), object.into()))
    }

    /// A parameter named after a field keeps the objects that have that value there.
    fn list(&self, kind: &ObjectKind, query: &[(String, String)]) -> Reply {
        let passes = |object: &Object, (field, wanted): &(String, String)| match object.get(field) {
            Some(Value::Array(items)) => items.iter().any(|item| item == wanted),
            Some(Value::String(text)) => text == wanted,
            Some(other) => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *other),
            None => true,
        };
        let all = self.objects.iter().filter(|((path, _), _)| *path == kind.path).map(|it| it.1);
        let page: Vec<_> = all.filter(|object| query.iter().all(|it| passes(object, it))).collect();
        (200, wrapped(kind.list_key.as_ref(), json!(page)))
    }

    fn one(&mut self, method: &str, kind: &ObjectKind, id: &str, sent: Object) -> Reply {
        let key = (kind.path.clone(), id.to_owned());
        let Some(object) = self.objects.get_mut(&key) else {
            return refusal(404, "no such object");
        };
        match method {
            "GET" | "HEAD" => {}
            "PUT" | "PATCH" => object.extend(sent),
            "DELETE" => {
                self.objects.remove(&key);
                return (204, Value::Null);
            }
            _ => return refusal(405, "the fixture's mock has no such route"),
        }
        (200, wrapped(kind.envelope.as_ref(), json!(object)))
    }
}

fn wrapped(key: Option<&String>, value: Value) -> Value {
    key.map_or_else(|| value.clone(), |key| json!({key: value}))
}

fn refusal(status: u16, message: &str) -> Reply {
    (status, json!({"message": message}))
}
