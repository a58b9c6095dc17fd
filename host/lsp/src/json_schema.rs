//! A JSON Schema of templates. It refuses only what is sure to be wrong: any value may be a
//! function, and a number or a boolean may be written as a text.

use cresset_contract::{Object, Properties, Property, Rule, SupportStatus, ValueType};
use cresset_template::Version;
use serde_json::{Value, json};

use crate::scope::Types;

/// The schema of templates in either format, with these types.
pub fn json_schema(types: &Types) -> Value {
    let functions = Version::ALL.into_iter().flat_map(|version| version.functions(true));
    let functions = Object::from_iter(
        functions.map(|it| (it.name.to_owned(), json!({"description": it.description}))),
    );
    let mut definitions = Object::new();
    definitions.insert(
        "function".to_owned(),
        json!({"type": "object", "properties": functions, "additionalProperties": false, "minProperties": 1, "maxProperties": 1}),
    );
    for manifest in types {
        definitions
            .insert(manifest.name.clone(), map_of(&manifest.properties, manifest.open_properties));
    }
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Heat or CloudFormation template",
        "type": "object",
        "if": {"anyOf": [{"required": [Version::AwsCfn.key()]}, {"required": [Version::HeatCfn.key()]}]},
        "then": template(Version::AwsCfn, types),
        "else": template(Version::Wallaby, types),
        "definitions": definitions,
    })
}

fn closed(keys: Vec<&str>) -> Value {
    let keys = Object::from_iter(keys.into_iter().map(|key| (key.to_owned(), json!({}))));
    json!({"type": "object", "properties": keys, "additionalProperties": false})
}

fn template(newest: Version, types: &Types) -> Value {
    let (words, mut schema) = (newest.words(), closed(newest.sections()));
    let mut parameter = closed(newest.parameter_keys());
    parameter["properties"][words.type_name] = json!({"enum": newest.parameter_types()});
    parameter["required"] = json!([words.type_name]);
    let mut output = closed(newest.output_keys());
    output["additionalProperties"] = true.into();
    for (section, each) in [
        (words.parameters, parameter),
        (words.resources, resource(newest, types)),
        (words.outputs, output),
    ] {
        schema["properties"][section] =
            json!({"type": ["object", "null"], "additionalProperties": each});
    }
    if newest.is_hot() {
        let versions = Version::ALL.into_iter().filter(|it| it.is_hot());
        let names =
            Vec::from_iter(versions.flat_map(|it| it.alias().into_iter().chain([it.date()])));
        schema["properties"][newest.key()] = json!({"enum": names});
        schema["required"] = json!([newest.key()]);
    }
    schema
}

fn resource(version: Version, types: &Types) -> Value {
    let (words, mut schema) = (version.words(), closed(version.resource_keys()));
    let offered = types.iter().filter(|it| it.support.status != SupportStatus::Hidden);
    let mut names =
        Vec::from_iter(offered.map(|it| json!({"const": it.name, "description": it.description})));
    // A nested template, or a name that an environment maps.
    names.push(json!({"type": "string"}));
    let unchecked =
        json!({"anyOf": [{"required": ["external_id"]}, {"required": [words.condition]}]});
    schema["additionalProperties"] = (!version.is_hot()).into();
    let by_type = types.iter().map(|it| {
        let names = Vec::from_iter([&it.name].into_iter().chain(&it.aliases));
        let is_it = json!({words.type_name: {"enum": names}});
        json!({
            "if": {"properties": is_it, "required": [words.type_name], "not": unchecked},
            "then": {"properties": {words.properties: or_function(json!({"$ref": format!("#/definitions/{}", it.name)}))}},
        })
    });
    schema["properties"][words.type_name] = json!({"anyOf": names});
    (schema["required"], schema["allOf"]) = (json!([words.type_name]), by_type.collect());
    schema
}

/// By `if`, and not by `anyOf`, so that an editor names the mistake in the value itself.
fn or_function(schema: Value) -> Value {
    json!({"if": {"$ref": "#/definitions/function"}, "then": {"$ref": "#/definitions/function"}, "else": schema})
}

fn map_of(properties: &Properties, is_open: bool) -> Value {
    let offered = properties.iter().filter(|(_, it)| !it.unimplemented);
    let keys =
        Object::from_iter(offered.map(|(name, property)| (name.clone(), of_property(property))));
    let required = Vec::from_iter(
        properties
            .iter()
            .filter(|(_, it)| it.required && it.default.is_none())
            .map(|(name, _)| name),
    );
    json!({"type": ["object", "null"], "properties": keys, "required": required, "additionalProperties": is_open})
}

fn of_property(property: &Property) -> Value {
    let mut schema = match (property.value_type, &property.properties) {
        (ValueType::Map, Some(keys)) => map_of(keys, false),
        (ValueType::Map, None) => json!({"type": ["object", "null"]}),
        (ValueType::List, _) => json!({"type": ["array", "null"]}),
        (ValueType::Any, _) => json!({}),
        _ => json!({"type": ["string", "number", "boolean", "null"]}),
    };
    if let Some(items) = &property.items {
        schema["items"] = of_property(items);
    }
    for constraint in &property.constraints {
        match &constraint.rule {
            Rule::Range { min, max } => {
                let bounds = [("minimum", min), ("maximum", max)].into_iter();
                bounds
                    .filter(|(_, it)| it.is_some())
                    .for_each(|(key, bound)| schema[key] = json!(bound));
            }
            Rule::AllowedValues(values) if property.value_type != ValueType::List => {
                schema["enum"] = spellings(values)
            }
            _ => {}
        }
    }
    let mut schema = or_function(schema);
    schema["description"] = property.description.as_str().into();
    if let Some(default) = &property.default {
        schema["default"] = default.clone();
    }
    schema
}

/// Each value, and what Heat converts to it.
fn spellings(values: &[Value]) -> Value {
    let other = |value: &Value| match value {
        Value::String(text) => text.parse::<i64>().ok().map(Value::from),
        other => Some(other.to_string().into()),
    };
    let mut all = Vec::new();
    for value in values.iter().cloned().chain(values.iter().filter_map(other)).chain([Value::Null])
    {
        all.extend((!all.contains(&value)).then_some(value));
    }
    all.into()
}
