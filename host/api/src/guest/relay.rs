//! A guest's calls to its own message queue. The cloud does not know the guest's token, so the
//! host sends them on with the stack's rights, within the grants of the guest's resource.

use axum::Json;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use cresset_contract::Method;
use http::{StatusCode, header};
use serde_json::json;

use crate::app::App;
use crate::auth::{guest_by_token, open_request};
use crate::body;
use crate::error::{ApiError, Reply};
use crate::listen::holding;
use crate::origin::{self, Origin};
use crate::query::Query;

const SERVICE: &str = "messaging";
const ROOT: &str = "/messaging/v2";

/// The service takes no request without it.
const CLIENT_ID: &str = "Client-ID";

pub(super) async fn versions(origin: Origin) -> impl IntoResponse {
    let link = json!({"rel": "self", "href": format!("{}{ROOT}/", origin.base)});
    let version = json!({"id": "2", "status": "CURRENT", "links": [link]});
    (StatusCode::MULTIPLE_CHOICES, Json(json!({"versions": [version]})))
}

pub(super) async fn relay(
    State(app): State<App>,
    origin: Origin,
    query: Query,
    request: Request,
) -> Reply<Response> {
    let (head, body) = request.into_parts();
    let token = origin::text(&head.headers, "x-auth-token").unwrap_or_default();
    let guest = guest_by_token(&app, &origin, token).await?;
    let open = open_request(&app, &guest.tenant.project_id)?;
    let path = head.uri.path().strip_prefix(ROOT).unwrap_or_default();
    let method = Method::parse(head.method.as_str()).filter(|method| is_for_guests(*method, path));

    let mut call =
        cresset_contract::Request::new(SERVICE, method.ok_or_else(ApiError::out_of_bounds)?, path);
    call.query = query.pairs().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let client = origin::text(&head.headers, CLIENT_ID);
    call.headers.extend(client.map(|id| (CLIENT_ID.to_owned(), id.to_owned())));
    call.body = body::read(body, app.config().guests.max_signal_bytes).await?.into();

    let answer = app.engine().guest_send(&guest, &call).await?;
    let status = StatusCode::from_u16(answer.status).map_err(ApiError::internal)?;
    let answer = (status, [(header::CONTENT_TYPE, "application/json")], answer.body);
    Ok(holding(answer.into_response(), Some(open)))
}

/// A guest may make sure that its queue exists and use its messages, but not delete or share it.
fn is_for_guests(method: Method, path: &str) -> bool {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["", "queues", _] => matches!(method, Method::Get | Method::Put),
        ["", "queues", _, "messages"] | ["", "queues", _, "messages", _] => true,
        _ => false,
    }
}
