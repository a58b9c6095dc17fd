//! The CloudFormation-style API, which Heat serves as `heat-api-cfn`: signed URLs and one call for
//! guests, and the query API for users.

mod actions;
mod envelope;
mod guests;
mod passing;
mod rest;
mod shapes;
mod signature;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse as _, Response};
use axum::routing::{get, post, put};
use http::Method;

use crate::app::App;
use crate::body;
use crate::error::ApiError;
use crate::origin::{self, Origin};
use crate::query::Query;
use envelope::AwsError;
use passing::Call;
use rest::Rest;
use signature::Signed;

/// The largest form. A signature covers it, so it is read before anyone has proved who they are.
const MAX_FORM_BYTES: usize = 256 << 10;
const MAX_GUEST_FORM_BYTES: usize = 16 << 10;

/// Users' calls are served only if there is a router of the REST API to turn them into.
pub(crate) fn routes(rest: Option<Router>) -> Router<App> {
    let call = move |State(app), origin, request| query(app, origin, request, rest.clone());
    let calls = get(call.clone()).post(call);
    Router::new()
        .route("/v1", calls.clone())
        .route("/v1/", calls)
        .route("/v1/signal/{*arn}", post(guests::signal))
        .route("/v1/waitcondition/{*arn}", put(guests::wait_condition))
}

/// A call of the query API, as a GET or as a form.
async fn query(
    app: App,
    origin: Origin,
    request: Request,
    rest: Option<Router>,
) -> Result<Response, AwsError> {
    let (head, body) = request.into_parts();
    let body =
        &body::read(body, if rest.is_some() { MAX_FORM_BYTES } else { MAX_GUEST_FORM_BYTES })
            .await?;
    let query = &Query::parse(head.uri.query().unwrap_or_default().as_bytes());
    let is_form = head.method == Method::POST && !body.is_empty();
    let parameters = &if is_form { Query::parse(body) } else { query.clone() };
    let Some(action) = parameters.get("Action") else {
        return Ok(ApiError::no_such_route().into_response());
    };

    let (_, address) = origin.base.split_once("://").unwrap_or_default();
    let (host, prefix) = address.split_at(address.find('/').unwrap_or(address.len()));
    let (method, path) = (head.method.as_str(), &format!("{prefix}{}", head.uri.path()));
    let signed = Signed { method, host, path, query, parameters, headers: &head.headers, body };
    let given =
        origin::text(&head.headers, "x-auth-token").filter(|_| signed.signature().is_none());
    let call = Call { app: &app, origin: &origin, head: &head, signed: &signed, action };
    let (router, account, token) = match (rest.zip(app.service_account()), given) {
        (Some((router, account)), Some(token)) => (router, account, token.to_owned()),
        (for_users, _) => {
            let (access_key, _) = guests::both(signed.access_key(), signed.signature())?;
            let guest = app.engine().guest(access_key).await?;
            let Some((router, account)) = for_users.filter(|_| guest.is_none()) else {
                return match call.of_guest(guest.as_ref()).await? {
                    Some(passed) => Ok(passed),
                    None => guests::query(&app, &origin, &signed, guest).await,
                };
            };
            (router, account, account.token_of_signer(&signed.for_keystone(), origin.client).await?)
        }
    };
    let session = account.session_for(&token, origin.client, "").await?;
    if let Some(passed) = call.of_user(&session.identity().project_id).await? {
        return Ok(passed);
    }
    let project = app.engine().account(&cresset_engine::Tenant::of(&session)).await?;
    let call = async {
        let mut rest = Rest::new(router, &head, &token, project.no_charge())?;
        let result = actions::call(&mut rest, action, parameters).await?;
        let document =
            serde_json::json!({format!("{action}Response"): {format!("{action}Result"): result}});
        Ok(rest.charge_for(envelope::answer(document, parameters)))
    };
    project.pace(call).await
}
