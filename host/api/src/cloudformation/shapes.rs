//! The REST API's objects, under the names that the CloudFormation-style API has for their fields.

use cresset_contract::Object;
use serde_json::{Value, json};

/// A stack's place, from its URL.
#[derive(Clone)]
pub(super) struct Stack {
    /// Below the project.
    pub path: String,
    pub arn: String,
    name: String,
}

impl Stack {
    /// From a URL that ends in `/PROJECT/stacks/NAME/ID`.
    pub fn at(url: &str) -> Self {
        let mut parts = url.rsplit('/');
        let [id, name, _, project] = [(); 4].map(|()| parts.next().unwrap_or_default());
        let (path, arn) = (
            format!("/stacks/{name}/{id}"),
            format!("arn:openstack:heat::{project}:stacks/{name}/{id}"),
        );
        Self {
            path,
            arn,
            name: percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned(),
        }
    }

    /// The one that a stack is, or that a resource or an event belongs to.
    pub fn of(object: &Value) -> Self {
        let link = |rel: &str| items(&object["links"]).iter().find(|link| link["rel"] == rel);
        Self::at(
            link("stack").or(link("self")).and_then(|it| it["href"].as_str()).unwrap_or_default(),
        )
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Each pair is a new name and an old one.
fn renamed(object: &Value, names: &[(&str, &str)]) -> Object {
    names.iter().map(|(new, old)| ((*new).to_owned(), object[old].clone())).collect()
}

fn placed(object: &Value, mut fields: Object) -> Value {
    let Stack { arn, name, .. } = Stack::of(object);
    fields.extend([("StackId".to_owned(), arn.into()), ("StackName".to_owned(), name.into())]);
    fields.into()
}

const STACK: [(&str, &str); 4] = [
    ("CreationTime", "creation_time"),
    ("LastUpdatedTime", "updated_time"),
    ("StackStatus", "stack_status"),
    ("StackStatusReason", "stack_status_reason"),
];

/// Clients parse each time that is there, so one that is null is left out.
fn of_stack(stack: &Value, more: &[(&str, &str)]) -> Value {
    let mut fields = renamed(stack, &[&STACK, more].concat());
    fields.retain(|_, value| !value.is_null());
    placed(stack, fields)
}

pub(super) fn stack_summary(stack: &Value) -> Value {
    of_stack(stack, &[("TemplateDescription", "description")])
}

pub(super) fn stack(stack: &Value) -> Value {
    let more = [
        ("Capabilities", "capabilities"),
        ("Description", "description"),
        ("DisableRollback", "disable_rollback"),
        ("NotificationARNs", "notification_topics"),
        ("TimeoutInMinutes", "timeout_mins"),
    ];
    let output = [
        ("Description", "description"),
        ("OutputKey", "output_key"),
        ("OutputValue", "output_value"),
    ];
    let parameter = |(key, value)| json!({"ParameterKey": key, "ParameterValue": value});
    let mut view = of_stack(stack, &more);
    view["Outputs"] = items(&stack["outputs"]).iter().map(|it| renamed(it, &output)).collect();
    view["Parameters"] =
        stack["parameters"].as_object().into_iter().flatten().map(parameter).collect();
    view
}

const RESOURCE: [(&str, &str); 5] = [
    ("LogicalResourceId", "resource_name"),
    ("PhysicalResourceId", "physical_resource_id"),
    ("ResourceStatus", "resource_status"),
    ("ResourceStatusReason", "resource_status_reason"),
    ("ResourceType", "resource_type"),
];

/// Each call has its own name for the time of the last change.
pub(super) fn resource(resource: &Value, time: &str) -> Value {
    let more = [(time, "updated_time"), ("Description", "description")];
    placed(resource, renamed(resource, &[&RESOURCE[..], &more].concat()))
}

pub(super) fn event(event: &Value) -> Value {
    let more = [("EventId", "id"), ("Timestamp", "event_time")];
    placed(event, renamed(event, &[&RESOURCE[..], &more].concat()))
}

pub(super) fn validation(found: &Value) -> Value {
    let parameter = |(key, declared): (&String, &Value)| {
        let text = |name: &str| declared.get(name).cloned().unwrap_or_else(|| "".into());
        json!({"ParameterKey": key, "DefaultValue": text("Default"), "Description": text("Description"), "NoEcho": text("NoEcho")})
    };
    let parameters =
        Value::from_iter(found["Parameters"].as_object().into_iter().flatten().map(parameter));
    json!({"Description": found["Description"], "Parameters": parameters})
}
