//! What a holder adds to the API: upkeep of its store, its simulator, and its own end.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use cresset_api::{ApiServer, CLOUD_HEADER};
use cresset_engine::Tenant;
use cresset_sim::DEMO;
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Upkeep;
use crate::cloud::LazySimulator;

/// On an answer: the holder is ending, and the request is for the next one.
pub const HANDOVER_HEADER: &str = "x-cresset-handover";

/// In place of credentials: use the holder's simulator. The sender's own would vanish with the
/// sender, in the middle of an operation that the holder is running.
pub const SIMULATED: &str = "simulated";

pub(super) struct Shared {
    pub api: ApiServer,
    pub home: PathBuf,
    pub simulator: LazySimulator,
    pub is_server: bool,
    pub ending: CancellationToken,
    pub requests: TaskTracker,
    /// The address at which a command has asked for guests' signals to be taken.
    pub listening: Mutex<Option<SocketAddr>>,
}

type Holder = State<Arc<Shared>>;

struct Failure(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let body = json!({"error": {"message": crate::exit::describe(&self.0)}});
        (StatusCode::INTERNAL_SERVER_ERROR, Json(body)).into_response()
    }
}

pub(super) fn router(shared: &Arc<Shared>) -> Router {
    Router::new()
        .route("/holder/about", get(about))
        .route("/holder/listen", post(listen))
        .route("/holder/tenants", get(tenants))
        .route("/holder/upkeep", post(upkeep))
        .with_state(shared.clone())
        .fallback_service(shared.api.local_router())
        .layer(middleware::from_fn_with_state(shared.clone(), lend_simulator))
        .layer(middleware::from_fn_with_state(shared.clone(), hand_over))
}

/// Once the holder is ending, a read is dropped at once, and a change gets the chance to finish.
async fn hand_over(State(shared): Holder, request: Request, next: Next) -> Response {
    let _counted = shared.requests.token();
    let answer = if shared.ending.is_cancelled() {
        None
    } else if request.method() == Method::GET {
        shared.ending.run_until_cancelled(next.run(request)).await
    } else {
        Some(next.run(request).await)
    };
    let answer = answer
        .filter(|answer| !(answer.status().is_server_error() && shared.ending.is_cancelled()));
    answer.unwrap_or_else(|| {
        (StatusCode::SERVICE_UNAVAILABLE, [(HANDOVER_HEADER, "1")]).into_response()
    })
}

async fn lend_simulator(
    State(shared): Holder,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    if let Some(header) =
        request.headers_mut().get_mut(CLOUD_HEADER).filter(|header| **header == SIMULATED)
    {
        *header =
            cresset_api::cloud_header(&shared.simulator.get(&shared.home).await?.config(&DEMO));
    }
    Ok(next.run(request).await)
}

async fn about(State(shared): Holder) -> Json<Value> {
    Json(json!({"pid": std::process::id(), "is_server": shared.is_server}))
}

async fn listen(State(shared): Holder, address: String) -> Result<(), Failure> {
    let (address, mut listening) = (address.parse()?, shared.listening.lock().await);
    if *listening != Some(address) {
        shared.api.listen_for_guests(address).await?;
        *listening = Some(address);
    }
    Ok(())
}

async fn tenants(State(shared): Holder) -> Result<Json<Vec<Tenant>>, Failure> {
    Ok(Json(cresset_engine::tenants(shared.api.store()).await?))
}

async fn upkeep(State(shared): Holder, Json(upkeep): Json<Upkeep>) -> Result<Json<Value>, Failure> {
    Ok(Json(upkeep.perform(shared.api.store(), &shared.home).await?))
}
