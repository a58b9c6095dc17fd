//! A type's schema as Heat shows it, and the starter template made from it.

use cresset_contract::{
    Attribute, Object, Properties, Property, Rule, SupportStatus, TypeManifest, ValueType,
};
use serde_json::{Value, json};

/// The answer to `GET resource_types/NAME`.
pub(super) fn describe(name: &str, manifest: &TypeManifest) -> Value {
    let properties = offered(&manifest.properties);
    let attributes = attributes(manifest).map(|(name, attribute)| {
        (name, json!({"description": attribute.description, "type": attribute.value_type}))
    });
    json!({
        "resource_type": name,
        "properties": object(properties.map(|(name, schema)| (name, property(schema)))),
        "attributes": object(attributes),
        "support_status": {
            "status": manifest.support.status,
            "message": manifest.support.message,
            "version": null,
            "previous_status": null,
        },
    })
}

fn object<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    Value::Object(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// An object without the entries that are null.
fn present<const N: usize>(entries: [(&str, Value); N]) -> Object {
    let entries = entries.into_iter().filter(|(_, value)| !value.is_null());
    entries.map(|(key, value)| (key.to_owned(), value)).collect()
}

fn offered(properties: &Properties) -> impl Iterator<Item = (&String, &Property)> {
    properties.iter().filter(|(_, schema)| {
        !schema.unimplemented && schema.support.status != SupportStatus::Hidden
    })
}

fn attributes(manifest: &TypeManifest) -> impl Iterator<Item = (String, Attribute)> {
    let mut attributes = manifest.attributes.clone();
    attributes.entry("show".to_owned()).or_insert_with(|| Attribute {
        value_type: ValueType::Map,
        description: "All that the cloud says of the resource.".to_owned(),
        ..Attribute::default()
    });
    attributes.into_iter().filter(|(_, schema)| schema.support.status != SupportStatus::Hidden)
}

/// The depth is that of a manifest, which the JSON parser has bounded.
fn property(schema: &Property) -> Value {
    let inner = match (&schema.items, &schema.properties) {
        (Some(items), _) => json!({"*": property(items)}),
        (_, Some(keys)) => object(keys.iter().map(|(name, schema)| (name, property(schema)))),
        _ => Value::Null,
    };
    Value::Object(present([
        ("type", json!(schema.value_type)),
        ("description", json!(Some(&schema.description).filter(|text| !text.is_empty()))),
        ("default", json!(schema.default)),
        ("schema", inner),
        ("required", json!(schema.required)),
        ("constraints", json!(Some(&schema.constraints).filter(|all| !all.is_empty()))),
        ("update_allowed", json!(schema.update_allowed)),
        ("immutable", json!(schema.immutable)),
    ]))
}

/// The resource's name in a starter template: the last part of the type's.
fn short_name(type_name: &str) -> &str {
    type_name.rsplit("::").next().unwrap_or(type_name)
}

/// The names of a parameter's type, in HOT and in CloudFormation format.
fn parameter_type(schema: &Property) -> (&'static str, &'static str) {
    match schema.value_type {
        ValueType::String | ValueType::Any => ("string", "String"),
        ValueType::Integer | ValueType::Number => ("number", "Number"),
        ValueType::Boolean => ("boolean", "Boolean"),
        ValueType::List => ("comma_delimited_list", "CommaDelimitedList"),
        ValueType::Map => ("json", "Json"),
    }
}

/// A HOT template with one resource, a parameter for each property and an output for each attribute.
pub(super) fn hot_template(type_name: &str, manifest: &TypeManifest) -> Value {
    let resource = short_name(type_name);
    let offered = || offered(&manifest.properties);
    let properties = object(offered().map(|(name, _)| (name, json!({"get_param": name}))));
    let outputs = attributes(manifest).map(|(name, attribute)| {
        let value = json!({"get_attr": [resource, name]});
        (name, json!({"description": attribute.description, "value": value}))
    });
    let id = ("OS::stack_id".to_owned(), json!({"value": {"get_resource": resource}}));
    json!({
        "heat_template_version": "2016-10-14",
        "description": format!("Initial template of {resource}"),
        "parameters": object(offered().map(|(name, schema)| (name, hot_parameter(schema)))),
        "resources": {resource: {"type": type_name, "properties": properties}},
        "outputs": object(outputs.chain([id])),
    })
}

fn hot_parameter(schema: &Property) -> Value {
    Value::Object(present([
        ("type", json!(parameter_type(schema).0)),
        ("description", json!(schema.description)),
        ("default", json!(schema.default)),
        ("hidden", json!(schema.sensitive.then_some(true))),
        ("constraints", json!(Some(&schema.constraints).filter(|all| !all.is_empty()))),
    ]))
}

/// The same as [`hot_template`], in CloudFormation format.
pub(super) fn cfn_template(type_name: &str, manifest: &TypeManifest) -> Value {
    let resource = short_name(type_name);
    let offered = || offered(&manifest.properties);
    let properties = object(offered().map(|(name, schema)| match schema.value_type {
        ValueType::List => (name, json!({"Fn::Split": [",", {"Ref": name}]})),
        _ => (name, json!({"Ref": name})),
    }));
    let outputs = attributes(manifest).map(|(name, attribute)| {
        let value = json!({"Fn::GetAtt": [resource, name]});
        (name, json!({"Description": attribute.description, "Value": value}))
    });
    let id = ("OS::stack_id".to_owned(), json!({"Value": {"Ref": resource}}));
    json!({
        "HeatTemplateFormatVersion": "2012-12-12",
        "Description": format!("Initial template of {resource}"),
        "Parameters": object(offered().map(|(name, schema)| (name, cfn_parameter(schema)))),
        "Resources": {resource: {"Type": type_name, "Properties": properties}},
        "Outputs": object(outputs.chain([id])),
    })
}

fn cfn_parameter(schema: &Property) -> Value {
    let mut parameter = present([
        ("Type", json!(parameter_type(schema).1)),
        ("Description", json!(schema.description)),
        ("Default", json!(schema.default)),
        ("NoEcho", json!(schema.sensitive.then_some(true))),
    ]);
    for constraint in &schema.constraints {
        parameter.extend(match &constraint.rule {
            Rule::Range { min, max } => {
                present([("MinValue", json!(min)), ("MaxValue", json!(max))])
            }
            Rule::Length { min, max } => {
                present([("MinLength", json!(min)), ("MaxLength", json!(max))])
            }
            Rule::AllowedValues(values) => present([("AllowedValues", json!(values))]),
            Rule::AllowedPattern(pattern) => present([("AllowedPattern", json!(pattern))]),
            // The format has no words for these. The property still enforces them.
            Rule::Modulo { .. } | Rule::CustomConstraint(_) => Object::new(),
        });
    }
    Value::Object(parameter)
}
