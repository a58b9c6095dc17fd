//! A service outside OpenStack, which answers as a test says.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse as _, Response};
use axum::{Json, Router};
use serde_json::Value;
use tokio::runtime::Runtime;

#[derive(Clone)]
pub struct Seen {
    /// Such as `GET /zones`.
    pub line: String,
    pub headers: HeaderMap,
    pub body: String,
    pub bytes: Bytes,
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

type Answer = Box<dyn FnMut(&Seen) -> (u16, Value) + Send>;
type Shared = Arc<Mutex<(Answer, Vec<Seen>)>>;

/// It stops when it is dropped.
pub struct Service {
    pub url: String,
    shared: Shared,
    _runtime: Runtime,
}

impl Service {
    /// The text that goes with a redirect's status is its target.
    pub fn start(answer: impl FnMut(&Seen) -> (u16, Value) + Send + 'static) -> Self {
        let (runtime, shared) =
            (Runtime::new().unwrap(), Shared::new(Mutex::new((Box::new(answer), Vec::new()))));
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(
            axum::serve(listener, Router::new().fallback(handle).with_state(shared.clone()))
                .into_future(),
        );
        Self { url, shared, _runtime: runtime }
    }

    /// The requests since this was last asked.
    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.shared.lock().unwrap().1)
    }
}

async fn handle(
    State(shared): State<Shared>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    let body = String::from_utf8_lossy(&bytes).into_owned();
    let seen = Seen { line: format!("{method} {}", uri.path()), headers, body, bytes };
    let (answer, all) = &mut *shared.lock().unwrap();
    let (status, body) = answer(&seen);
    all.push(seen);
    let status = StatusCode::from_u16(status).unwrap();
    match body.as_str().filter(|_| status.is_redirection()) {
        Some(target) => (status, [(LOCATION, target)]).into_response(),
        None => (status, Json(body)).into_response(),
    }
}
