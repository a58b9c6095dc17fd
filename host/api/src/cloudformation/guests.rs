//! The part of the CloudFormation-style API that guests use: signed signal URLs, and
//! `DescribeStackResource`.

use axum::Json;
use axum::extract::{Request, State};
use axum::response::Response;
use cresset_engine::Guest;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::envelope::{AwsError, answer};
use super::signature::{Signed, as_heat_signs};
use crate::app::App;
use crate::auth::{admit_guest, count_guest};
use crate::body;
use crate::error::ApiError;
use crate::guest_keys::{Purpose, same};
use crate::links::Address;
use crate::listen::holding;
use crate::origin::Origin;
use crate::query::Query;
use crate::segments::Segments;
use crate::wire::time;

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
    let method = request.method().clone();
    let proves = |guest: &Guest| {
        let issued = purpose.inherited_url(guest);
        let heats =
            issued.and_then(|url| as_heat_signs(&guest.secret_key, method.as_str(), url, query));
        heats.into_iter().chain([purpose.secret(guest)]).any(|it| same(&it, signature))
            && arn == Address::from(guest).resource_arn(&guest.resource_name)
    };
    let guest = admit_guest(app, origin, access_key, proves).await?;
    let message = body::signal(app, request.into_body()).await?;
    app.engine().guest_signal(&guest, message).await?;
    Ok(guest)
}

pub(super) fn both<'a>(
    key: Option<&'a str>,
    signature: Option<&'a str>,
) -> Result<(&'a str, &'a str), AwsError> {
    let unsigned = || AwsError::invalid("IncompleteSignature", "The request is not signed.");
    key.zip(signature).ok_or_else(unsigned)
}

/// A call of the query API that claims a guest's key.
pub(super) async fn query(
    app: &App,
    origin: &Origin,
    signed: &Signed<'_>,
    guest: Option<Guest>,
) -> Result<Response, AwsError> {
    let guest = guest.filter(|guest| signed.is_valid(&guest.secret_key, Timestamp::now()));
    let guest = guest.ok_or_else(ApiError::unauthorized)?;
    count_guest(app, origin, &guest)?;
    if signed.parameters.get("Action") != Some("DescribeStackResource") {
        let message = "A guest's only action is DescribeStackResource.";
        return Err(AwsError::invalid("InvalidAction", message));
    }
    let place = origin.wait_in(app.guest_queues(), &guest.tenant.project_id).await;
    let document = describe(app, &guest, signed.parameters).await?;
    Ok(holding(answer(document, signed.parameters), place))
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
