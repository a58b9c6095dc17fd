//! A gateway in front of a cloud that is slow: it answers some writes with 504, and passes them
//! on up to a minute later.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::runtime::Runtime;
use url::Url;

use crate::harness::{Site, wait_until};

const SERVICES: [(&str, &str); 3] = [
    ("compute", "OS_COMPUTE_ENDPOINT_OVERRIDE"),
    ("network", "OS_NETWORK_ENDPOINT_OVERRIDE"),
    ("block-storage", "OS_BLOCK_STORAGE_ENDPOINT_OVERRIDE"),
];

/// One write in so many is held up.
const SLOW_SHARE: u32 = 3;
const GIVES_UP_AFTER: Duration = Duration::from_secs(2);

pub struct Gateway {
    /// The variables that send a command's requests through it.
    pub variables: Vec<(&'static str, String)>,
    traffic: Arc<Traffic>,
    _runtime: Runtime,
}

struct Traffic {
    rng: Mutex<StdRng>,
    client: reqwest::Client,
    held: AtomicUsize,
    passed_on: AtomicUsize,
}

impl Gateway {
    pub fn start(site: &Site, seed: u64) -> Self {
        let (runtime, rng) = (Runtime::new().unwrap(), Mutex::new(StdRng::seed_from_u64(seed)));
        // Signing in also sets up the TLS provider, which the client below needs.
        let cloud = site.cloud();
        let (client, (held, passed_on)) = Default::default();
        let traffic = Arc::new(Traffic { rng, client, held, passed_on });
        let variables = SERVICES.map(|(service, variable)| {
            let mut url = Url::parse(&cloud.url(service, "")).unwrap();
            let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
            let state = (traffic.clone(), url.origin().ascii_serialization());
            url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
            let router = axum::Router::new().fallback(relay).with_state(state);
            runtime.spawn(async { axum::serve(listener, router).await });
            (variable, url.to_string())
        });
        Self { variables: variables.into(), traffic, _runtime: runtime }
    }

    /// Waits until every write that it has held has landed, and says how many there have been.
    pub fn drain(&self) -> usize {
        let Traffic { held, passed_on, .. } = &*self.traffic;
        wait_until("the held writes", || passed_on.load(SeqCst) == held.load(SeqCst));
        held.load(SeqCst)
    }
}

async fn relay(
    State((traffic, origin)): State<(Arc<Traffic>, String)>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let is_slow = !head.method.is_safe() && traffic.rng.lock().random_ratio(1, SLOW_SHARE);
    let onward = traffic.client.request(head.method, format!("{origin}{}", head.uri));
    let onward = onward.headers(head.headers).body(body);
    if !is_slow {
        // In a task of its own, since a service goes on when its client has gone.
        return match tokio::spawn(onward.send()).await.unwrap() {
            Ok(answer) => http::Response::from(answer).map(Body::new),
            Err(_) => StatusCode::BAD_GATEWAY.into_response(),
        };
    }
    let delay = Duration::from_secs(traffic.rng.lock().random_range(5..=60));
    traffic.held.fetch_add(1, SeqCst);
    tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        drop(onward.send().await);
        traffic.passed_on.fetch_add(1, SeqCst);
    });
    tokio::time::sleep(GIVES_UP_AFTER).await;
    StatusCode::GATEWAY_TIMEOUT.into_response()
}
