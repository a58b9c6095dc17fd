//! Turns each action that a user can call into requests of the REST API.

use std::collections::BTreeMap;

use cresset_contract::Object;
use http::Method;
use serde_json::{Value, json};

use super::envelope::AwsError;
use super::rest::Rest;
use super::shapes::{self, Stack, items};
use crate::links::segment;
use crate::query::{self, Query};

type Outcome<T = Value> = Result<T, AwsError>;

/// What AWS has and this API lacks. To pass over one could leave a stack unguarded, or change it
/// in a way that was not meant.
const UNSUPPORTED: [&str; 9] = [
    "EnableTerminationProtection",
    "NotificationARNs",
    "ResourceTypes",
    "RetainResources",
    "RoleARN",
    "RollbackConfiguration",
    "StackPolicy",
    "Tags",
    "UsePrevious",
];

/// The contents of an action's result.
pub(super) async fn call(rest: &mut Rest, action: &str, given: &Query) -> Outcome {
    check_supported(given)?;
    match action {
        "ListStacks" => {
            let wanted = Vec::from_iter(
                given.pairs().filter(|it| it.0.starts_with("StackStatusFilter.")).map(|it| it.1),
            );
            let listed = rest
                .get(&format!("/stacks?show_deleted={}", wanted.contains(&"DELETE_COMPLETE")))
                .await?;
            let is_wanted = |it: &&Value| {
                wanted.is_empty() || wanted.iter().any(|status| it["stack_status"] == *status)
            };
            let stacks = items(&listed["stacks"]).iter().filter(is_wanted);
            Ok(json!({"StackSummaries": Value::from_iter(stacks.map(shapes::stack_summary))}))
        }
        "DescribeStacks" => {
            let mut all = Vec::new();
            for stack in named_or_all(rest, given).await? {
                all.push(shapes::stack(&rest.get(&stack.path).await?["stack"]));
            }
            Ok(json!({"Stacks": all}))
        }
        "DescribeStackEvents" => {
            let mut all = Vec::new();
            for stack in named_or_all(rest, given).await? {
                let listed = rest.get(&format!("{}/events?with_type=true", stack.path)).await?;
                all.extend(items(&listed["events"]).iter().map(shapes::event));
            }
            Ok(json!({"StackEvents": all}))
        }
        "CreateStack" => {
            let mut body = definition(given)?;
            body["stack_name"] = required(given, "StackName")?.into();
            let created = rest.send(Method::POST, "/stacks", &body).await?;
            Ok(json!({"StackId": Stack::of(&created["stack"]).arn}))
        }
        "ValidateTemplate" => {
            Ok(shapes::validation(&rest.send(Method::POST, "/validate", &template(given)?).await?))
        }
        "EstimateTemplateCost" => {
            Err(AwsError::invalid("InvalidAction", "This cloud has no estimate of costs."))
        }
        "DescribeStackResources" => resources(rest, given).await,
        _ => on_one_stack(rest, action, given).await,
    }
}

async fn on_one_stack(rest: &mut Rest, action: &str, given: &Query) -> Outcome {
    match action {
        "UpdateStack" => {
            let (mut body, stack) = (definition(given)?, named(rest, given).await?);
            // This API cannot give tags, and a PUT without them would erase them.
            let shown = rest.get(&format!("{}?resolve_outputs=false", stack.path)).await?;
            body["tags"] = shown["stack"]["tags"].clone();
            rest.send(Method::PUT, &stack.path, &body).await?;
            Ok(json!({"StackId": stack.arn}))
        }
        "CancelUpdateStack" => {
            let path = named(rest, given).await?.path + "/actions";
            rest.send(Method::POST, &path, &json!({"cancel_update": null})).await.map(|_| json!({}))
        }
        "DeleteStack" => {
            let path = named(rest, given).await?.path;
            rest.send(Method::DELETE, &path, &Value::Null).await.map(|_| json!(""))
        }
        "GetTemplate" => {
            let path = named(rest, given).await?.path + "/template";
            Ok(json!({"TemplateBody": rest.get(&path).await?}))
        }
        "ListStackResources" => {
            let path = named(rest, given).await?.path + "/resources";
            let listed = rest.get(&path).await?;
            let all = items(&listed["resources"])
                .iter()
                .map(|it| shapes::resource(it, "LastUpdatedTimestamp"));
            Ok(json!({"StackResourceSummaries": Value::from_iter(all)}))
        }
        "DescribeStackResource" => {
            let name = segment(required(given, "LogicalResourceId")?);
            let path = format!("{}/resources/{name}", named(rest, given).await?.path);
            let mut detail =
                shapes::resource(&rest.get(&path).await?["resource"], "LastUpdatedTimestamp");
            detail["Metadata"] = rest.get(&format!("{path}/metadata")).await?["metadata"].take();
            Ok(json!({"StackResourceDetail": detail}))
        }
        _ => Err(AwsError::invalid("InvalidAction", format!("There is no action {action:.100}."))),
    }
}

async fn resources(rest: &mut Rest, given: &Query) -> Outcome {
    let stack = match (given.get("StackName"), given.get("PhysicalResourceId")) {
        (Some(_), Some(_)) => return Err(both("StackName", "PhysicalResourceId")),
        (None, Some(id)) => holder_of(rest, id).await?,
        _ => named(rest, given).await?,
    };
    let filter = query::encode(given.get("LogicalResourceId").map(|name| ("name", name)));
    let listed = rest.get(&format!("{}/resources?{filter}", stack.path)).await?;
    let all = items(&listed["resources"]).iter().map(|it| shapes::resource(it, "Timestamp"));
    Ok(json!({"StackResources": Value::from_iter(all)}))
}

/// The stack, nested or not, that has a resource with a physical id.
async fn holder_of(rest: &mut Rest, id: &str) -> Outcome<Stack> {
    let filter = query::encode([("physical_resource_id", id), ("nested_depth", "1000")]);
    for root in all(rest).await? {
        let listed = rest.get(&format!("{}/resources?{filter}", root.path)).await?;
        if let Some(found) = items(&listed["resources"]).first() {
            return Ok(Stack::of(found));
        }
    }
    Err(AwsError::invalid(
        "InvalidParameterValue",
        format!("The Resource ({id:.100}) could not be found."),
    ))
}

async fn named(rest: &mut Rest, given: &Query) -> Outcome<Stack> {
    Ok(Stack::at(&rest.find(required(given, "StackName")?).await?))
}

async fn all(rest: &mut Rest) -> Outcome<Vec<Stack>> {
    Ok(items(&rest.get("/stacks").await?["stacks"]).iter().map(Stack::of).collect())
}

async fn named_or_all(rest: &mut Rest, given: &Query) -> Outcome<Vec<Stack>> {
    match given.get("StackName") {
        Some(_) => Ok(vec![named(rest, given).await?]),
        None => all(rest).await,
    }
}

fn check_supported(given: &Query) -> Outcome<()> {
    let is_unsupported = |(name, value): &(&str, &str)| {
        let is_lacking = |part: &str| UNSUPPORTED.iter().any(|it| part.starts_with(it));
        name.split('.').any(is_lacking) && !matches!(*value, "" | "false")
    };
    match given.pairs().find(is_unsupported) {
        Some((name, _)) => Err(AwsError::invalid(
            "InvalidParameterValue",
            format!("{name:.100} is not supported."),
        )),
        None => Ok(()),
    }
}

fn required<'a>(given: &'a Query, name: &str) -> Outcome<&'a str> {
    given
        .get(name)
        .ok_or_else(|| AwsError::invalid("MissingParameter", format!("{name} is not given.")))
}

fn both(one: &str, other: &str) -> AwsError {
    AwsError::invalid(
        "InvalidParameterCombination",
        format!("Give {one} or {other}, and not both."),
    )
}

/// Heat spells the URL's parameter otherwise than AWS does.
fn template(given: &Query) -> Outcome {
    match given.get("TemplateURL").or(given.get("TemplateUrl")) {
        Some(url) if given.get("TemplateBody").is_none() => Ok(json!({"template_url": url})),
        _ => Ok(json!({"template": required(given, "TemplateBody")?})),
    }
}

/// The body of a create or an update.
fn definition(given: &Query) -> Outcome {
    let disables_rollback = match (given.get("DisableRollback"), given.get("OnFailure")) {
        (Some(_), Some(_)) => return Err(both("DisableRollback", "OnFailure")),
        (flag, None) => flag,
        (None, Some("DO_NOTHING")) => Some("true"),
        (None, Some("ROLLBACK" | "DELETE")) => Some("false"),
        (None, Some(_)) => {
            return Err(AwsError::invalid(
                "InvalidParameterValue",
                "OnFailure is DO_NOTHING, ROLLBACK or DELETE.",
            ));
        }
    };
    let mut body = template(given)?;
    body["disable_rollback"] = disables_rollback.into();
    body["timeout_mins"] = given.get("TimeoutInMinutes").into();
    body["parameters"] = parameters(given)?.into();
    Ok(body)
}

/// Each comes as `Parameters.member.N.ParameterKey` and `Parameters.member.N.ParameterValue`.
fn parameters(given: &Query) -> Outcome<Object> {
    let fields = |field: &'static str| {
        given.pairs().filter_map(move |(name, text)| {
            Some((name.strip_prefix("Parameters.member.")?.strip_suffix(field)?, text))
        })
    };
    let values = BTreeMap::from_iter(fields(".ParameterValue"));
    let pair = |(number, key): (&str, &str)| {
        let missing = || {
            AwsError::invalid(
                "MissingParameter",
                format!("The parameter {key:.100} has no ParameterValue."),
            )
        };
        Ok((key.to_owned(), Value::from(*values.get(number).ok_or_else(missing)?)))
    };
    fields(".ParameterKey").map(pair).collect()
}
