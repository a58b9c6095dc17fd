//! Reads properties from an object's `show` attribute, for those that `observe` does not report.
//!
//! A property is the field of its own name, or of that name with `_id`. An object stands for its
//! `id`, and so does a list of one under the plural.

use cresset_contract::{Export, Invocation, Object, Property, Rule, SupportStatus, ValueType};
use cresset_sandbox::ResourceType;
use serde_json::Value;

use crate::error::Work;
use crate::records::ResourceRecord;
use crate::state::Context;
use crate::task::query;

/// All that the cloud says of an incarnation's object.
pub(crate) async fn shown(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
) -> Work<Value> {
    if !plugin.manifest.has(Export::Attribute) || !plugin.manifest.attributes.contains_key("show") {
        return Ok(record.kept.attributes.get("show").cloned().unwrap_or_default());
    }
    let invocation =
        Invocation::Attribute { properties: record.properties.clone(), path: vec!["show".into()] };
    Ok(query(context, record, plugin, invocation).await?.result?)
}

/// A property's value in an object, if it has one that the schema takes.
pub(crate) fn read(object: &Value, name: &str, schema: &Property) -> Option<Value> {
    let only = object[format!("{name}s")].as_array().filter(|all| all.len() == 1);
    let fields = [&object[name], &object[format!("{name}_id")]];
    fields.into_iter().chain(only.into_iter().flatten()).find_map(|field| fitted(field, schema))
}

fn fitted(field: &Value, schema: &Property) -> Option<Value> {
    if schema.sensitive || schema.unimplemented || schema.support.status != SupportStatus::Supported
    {
        return None;
    }
    let value = match (schema.value_type, field) {
        (_, Value::Null) => return None,
        (ValueType::String, Value::Object(_)) => Value::from(field["id"].as_str()?),
        (ValueType::List, Value::Array(items)) => match &schema.items {
            Some(each) => items.iter().map(|item| fitted(item, each)).collect::<Option<_>>()?,
            None if items.iter().any(Value::is_object) => return None,
            None => field.clone(),
        },
        (ValueType::Map, Value::Object(_)) => match &schema.properties {
            Some(keys) => Value::from_iter(
                keys.iter().filter_map(|(key, it)| Some((key.clone(), read(field, key, it)?))),
            ),
            None => field.clone(),
        },
        (ValueType::String, Value::String(_))
        | (ValueType::Integer | ValueType::Number, Value::Number(_))
        | (ValueType::Boolean, Value::Bool(_))
        | (ValueType::Any, _) => field.clone(),
        _ => return None,
    };
    let is_allowed = schema.constraints.iter().all(|constraint| match &constraint.rule {
        Rule::AllowedValues(all) => value.is_array() || all.contains(&value),
        _ => true,
    });
    (is_allowed && !is_blank(&value)).then_some(value)
}

/// Whether a value says nothing.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The live values of the properties that no update can change, where an incarnation has others.
pub(super) async fn fixed_differences(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
) -> Work<Object> {
    let (object, mut differences) = (shown(context, record, plugin).await?, Object::new());
    for (name, schema) in plugin.manifest.properties.iter().filter(|(_, it)| !it.update_allowed) {
        let written = record.properties.get(name).and_then(spelling);
        let live = read(&object, name, schema);
        let Some((written, spelt)) = written.zip(live.as_ref().and_then(spelling)) else {
            continue;
        };
        if !written.eq_ignore_ascii_case(&spelt)
            && id_of(context, schema, &written).await.is_none_or(|id| id != spelt)
        {
            differences.extend(live.map(|live| (name.clone(), live)));
        }
    }
    Ok(differences)
}

fn spelling(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// The id of the object that a name means, if a property's constraint says of which kind it is.
async fn id_of(context: &Context, schema: &Property, name: &str) -> Option<String> {
    let (session, catalog) = (context.services.session().ok()?, context.catalog());
    let (kind, constraint) = schema.constraints.iter().find_map(|it| match &it.rule {
        Rule::CustomConstraint(name) => catalog.constraint(name, &session.identity().project_id),
        _ => None,
    })?;
    session.find(&constraint.name, kind, name).await.ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_property_is_read_from_the_field_that_the_schema_takes() {
        let object = json!({
            "cidr": "10.0.0.0/24", "network_id": "n", "image": {"id": "i"}, "pools": [{"id": "p"}],
            "flavor": {"ram": 512}, "size": 3, "name": "", "routers": [{"id": "a"}, {"id": "b"}],
        });
        let text = Property { value_type: ValueType::String, ..Property::default() };
        let names = ["cidr", "network", "image", "pool", "flavor", "size", "name", "router"];
        let found = Value::from_iter(names.map(|name| read(&object, name, &text)));
        assert_eq!(found, json!(["10.0.0.0/24", "n", "i", "p", null, null, null, null]));
    }
}
