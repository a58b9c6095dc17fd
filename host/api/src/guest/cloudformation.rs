//! The part of the CloudFormation-style API that guests use: signed signal URLs, and
//! `DescribeStackResource`.

use axum::Json;
use axum::extract::{Request, State};
use axum::response::{IntoResponse as _, Response};
use cresset_engine::Guest;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::envelope::{AwsError, xml};
use super::signature::Signed;
use crate::app::App;
use crate::auth::admit_guest;
use crate::body;
use crate::error::ApiError;
use crate::guest_keys::{Purpose, same};
use crate::links::Address;
use crate::listen::holding;
use crate::origin::Origin;
use crate::query::Query;
use crate::segments::Segments;
use crate::wire::time;

/// The largest form that a query may be sent as.
const MAX_FORM_BYTES: usize = 16 * 1024;

#[derive(Deserialize)]
pub(super) struct Named {
    arn: String,
}

pub(super) async fn signal(
    State(app): State<App>,
    Segments(Named { arn }): Segments<Named>,
    origin: Origin,
    query: Query,
    request: Request,
) -> Result<Json<Value>, AwsError> {
    deliver(&app, &origin, Purpose::Signal, &arn, &query, request).await?;
    Ok(Json(Value::Null))
}

/// The answer leaves out the metadata that Heat adds, since the URL is for writing only.
pub(super) async fn wait_condition(
    State(app): State<App>,
    Segments(Named { arn }): Segments<Named>,
    origin: Origin,
    query: Query,
    request: Request,
) -> Result<Json<Value>, AwsError> {
    let guest = deliver(&app, &origin, Purpose::WaitCondition, &arn, &query, request).await?;
    Ok(Json(json!({"resource": guest.resource_name, "metadata": {}})))
}

async fn deliver(
    app: &App,
    origin: &Origin,
    purpose: Purpose,
    arn: &str,
    query: &Query,
    request: Request,
) -> Result<Guest, AwsError> {
    let (access_key, signature) = both(query.get("AWSAccessKeyId"), query.get("Signature"))?;
    let proves = |guest: &Guest| {
        same(&purpose.secret(guest), signature)
            && arn == Address::from(guest).resource_arn(&guest.resource_name)
    };
    let guest = admit_guest(app, origin, access_key, proves).await?;
    let message = body::signal(app, request.into_body()).await?;
    app.engine().guest_signal(&guest, message).await?;
    Ok(guest)
}

fn both<'a>(
    key: Option<&'a str>,
    signature: Option<&'a str>,
) -> Result<(&'a str, &'a str), AwsError> {
    let unsigned = || AwsError::invalid("IncompleteSignature", "The request is not signed.");
    key.zip(signature).ok_or_else(unsigned)
}

/// A call of the query API, as a GET or as a form.
pub(super) async fn query(
    State(app): State<App>,
    origin: Origin,
    query: Query,
    request: Request,
) -> Result<Response, AwsError> {
    let (head, body) = request.into_parts();
    let body = &body::read(body, MAX_FORM_BYTES).await?;
    let is_form = head.method == Method::POST && !body.is_empty();
    let parameters = &if is_form { Query::parse(body) } else { query.clone() };
    let Some(action) = parameters.get("Action") else {
        return Ok(ApiError::no_such_route().into_response());
    };

    let (_, address) = origin.base.split_once("://").unwrap_or_default();
    let (authority, prefix) = address.split_at(address.find('/').unwrap_or(address.len()));
    let (method, path) = (head.method.as_str(), &format!("{prefix}{}", head.uri.path()));
    let (query, headers) = (&query, &head.headers);
    let signed = Signed { method, host: authority, path, query, parameters, headers, body };
    let (access_key, _) = both(signed.access_key(), signed.signature())?;
    let proves = |guest: &Guest| signed.is_valid(&guest.secret_key, Timestamp::now());
    let guest = admit_guest(&app, &origin, access_key, proves).await?;

    if action != "DescribeStackResource" {
        return Err(AwsError::invalid(
            "InvalidAction",
            "The only action is DescribeStackResource.",
        ));
    }
    let place = origin.wait_in(app.guest_queues(), &guest.tenant.project_id).await;
    let document = describe(&app, &guest, parameters).await?;
    let answer = match parameters.get("ContentType") {
        Some("JSON") => Json(document).into_response(),
        _ => xml(&document),
    };
    Ok(holding(answer, place))
}

async fn describe(app: &App, guest: &Guest, parameters: &Query) -> Result<Value, AwsError> {
    let arn = Address::from(guest).arn();
    let names = [&*guest.stack_name, &guest.stack_id, &arn].map(Some);
    let name = parameters
        .get("LogicalResourceId")
        .filter(|_| names.contains(&parameters.get("StackName")));
    let name = name.ok_or_else(AwsError::denied)?;
    let resource = match name == guest.resource_name {
        true => app.engine().guest_view(guest).await?,
        false => app.engine().guest_view_of(guest, name).await?.ok_or_else(AwsError::denied)?,
    };
    let detail = json!({
        "Description": "",
        "LastUpdatedTimestamp": time(resource.changed_at),
        "LogicalResourceId": name,
        "Metadata": resource.metadata,
        "PhysicalResourceId": resource.physical_id.unwrap_or_default(),
        "ResourceStatus": resource.status.to_string(),
        "ResourceStatusReason": resource.reason,
        "ResourceType": resource.type_name,
        "StackId": arn,
        "StackName": guest.stack_name,
    });
    let result = json!({"DescribeStackResourceResult": {"StackResourceDetail": detail}});
    Ok(json!({"DescribeStackResourceResponse": result}))
}
