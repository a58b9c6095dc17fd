//! Just enough of Keystone for a guest's agents to log in and find this host in a catalog.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use cresset_engine::Guest;
use http::{HeaderMap, StatusCode};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::app::App;
use crate::auth::{admit_guest, guest_by_token};
use crate::body;
use crate::error::{ApiError, Reply};
use crate::guest_keys::{self, DOMAIN, Purpose, same};
use crate::links::segment;
use crate::origin::{self, Origin};

const SUBJECT: &str = "x-subject-token";
const MAX_LOG_IN_BYTES: usize = 16 * 1024;

/// The token itself lasts as long as the resource. This is when agents ask again.
const STATED_LIFE: SignedDuration = SignedDuration::from_hours(1);

fn v3(origin: &Origin) -> Value {
    let link = json!({"rel": "self", "href": format!("{}/identity/v3/", origin.base)});
    json!({"id": "v3.14", "status": "stable", "links": [link]})
}

pub(super) async fn versions(origin: Origin) -> impl IntoResponse {
    (StatusCode::MULTIPLE_CHOICES, Json(json!({"versions": {"values": [v3(&origin)]}})))
}

pub(super) async fn version(origin: Origin) -> Json<Value> {
    Json(json!({"version": v3(&origin)}))
}

pub(super) async fn log_in(State(app): State<App>, origin: Origin, body: Body) -> Reply<Response> {
    let request: Value = body::parse(&body::read(body, MAX_LOG_IN_BYTES).await?)?;
    let text = |pointer: &str| request.pointer(&format!("/auth/{pointer}")).and_then(Value::as_str);
    let guest = match text("identity/token/id") {
        Some(token) => guest_by_token(&app, &origin, token).await?,
        None => {
            let user = text("identity/password/user/id").or(text("identity/password/user/name"));
            let password = text("identity/password/user/password").unwrap_or_default();
            let proves = |guest: &Guest| same(&Purpose::Password.secret(guest), password);
            admit_guest(&app, &origin, user.unwrap_or_default(), proves).await?
        }
    };
    if text("scope/project/id").is_some_and(|project| project != guest.tenant.project_id) {
        return Err(ApiError::unauthorized());
    }
    Ok((StatusCode::CREATED, describe(&guest, &origin.base)).into_response())
}

/// A guest may ask about its own token.
pub(super) async fn validate(
    State(app): State<App>,
    origin: Origin,
    headers: HeaderMap,
) -> Reply<Response> {
    let guest =
        guest_by_token(&app, &origin, origin::text(&headers, SUBJECT).unwrap_or_default()).await?;
    Ok(describe(&guest, &origin.base))
}

fn describe(guest: &Guest, base: &str) -> Response {
    let (project, region) = (&guest.tenant.project_id, &guest.tenant.region);
    let service = |kind: &str, url: String| {
        let endpoints = ["public", "internal"].map(|interface| {
            json!({"interface": interface, "region": region, "region_id": region, "url": url})
        });
        json!({"id": kind, "name": kind, "type": kind, "endpoints": endpoints})
    };
    let catalog = [
        service("identity", format!("{base}/identity/v3")),
        service("orchestration", format!("{base}/v1/{}", segment(project))),
        service("cloudformation", format!("{base}/v1")),
        service("messaging", format!("{base}/messaging")),
    ];
    let (now, domain) = (Timestamp::now(), json!({"id": DOMAIN, "name": DOMAIN}));
    let token = json!({
        "methods": ["password"],
        "issued_at": format!("{now:.6}"),
        "expires_at": format!("{:.6}", now + STATED_LIFE),
        "user": {"id": guest.access_key, "name": guest.access_key, "domain": domain},
        "project": {"id": project, "name": project, "domain": domain},
        "roles": [{"id": "heat_stack_user", "name": "heat_stack_user"}],
        "catalog": catalog,
    });
    ([(SUBJECT, guest_keys::token(guest))], Json(json!({"token": token}))).into_response()
}
