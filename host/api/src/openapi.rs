//! Writes the API's description in OpenAPI 3.1.

use cresset_contract::Object;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::described::{Operation, Parameter, Takes};
use crate::error::ErrorBody;

const INTRODUCTION: &str = "Version 1 of Heat's API, and Cresset's own routes. In a path, the project \
    `-` is the token's own. `x-role` is the least role that an operation needs.";

/// The schemas of what clients send, in which a field with a default is optional, and of what they get.
struct Schemas {
    taken: SchemaGenerator,
    given: SchemaGenerator,
}

pub(crate) fn document(operations: &[Operation]) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|it| it.definitions_path = "/components/schemas".into());
    let mut schemas = Schemas {
        taken: settings.clone().for_deserialize().into_generator(),
        given: settings.for_serialize().into_generator(),
    };
    let mut paths = Object::new();
    for operation in operations {
        let methods = paths.entry(&operation.path).or_insert_with(|| json!({}));
        methods[operation.method.as_str().to_lowercase()] = schemas.describe(operation);
    }
    let error = schemas.given.subschema_for::<ErrorBody>();
    // Where a type goes both ways, what is given is also accepted.
    let mut all = schemas.taken.take_definitions(true);
    all.extend(schemas.given.take_definitions(true));
    all.sort_keys();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Cresset", "version": "1", "description": INTRODUCTION},
        "paths": paths,
        "components": {
            "schemas": all,
            "responses": {"Error": {"description": "A refusal", "content": content(json!(error))}},
            "securitySchemes": {"token": {"type": "apiKey", "in": "header", "name": "X-Auth-Token"}},
        },
    })
}

fn content(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

impl Schemas {
    fn describe(&mut self, operation: &Operation) -> Value {
        let Operation { path, summary, role, query, takes, status, gives, .. } = operation;
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let in_path = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        let parameters = Vec::from_iter(names.map(in_path).chain(query.iter().map(in_query)));
        let mut described = json!({"summary": summary, "parameters": parameters});
        if let Some(role) = role {
            (described["x-role"], described["security"]) =
                (role.name().into(), json!([{"token": []}]));
        }
        match takes {
            Some(Takes::Json(schema)) => {
                described["requestBody"] =
                    json!({"content": content(json!(schema(&mut self.taken)))});
            }
            Some(Takes::Bytes) => {
                described["requestBody"] = json!({"content": {"application/octet-stream": {}}});
            }
            None => {}
        }
        let mut answer = json!({"description": status.canonical_reason()});
        if let Some(schema) = gives {
            answer["content"] = content(json!(schema(&mut self.given)));
        }
        described["responses"] =
            json!({status.as_str(): answer, "default": {"$ref": "#/components/responses/Error"}});
        described
    }
}

fn in_query(parameter: &Parameter) -> Value {
    let (name, schema) = match parameter {
        Parameter::Text(name) => (name, json!({"type": "string"})),
        Parameter::Texts(name) => (name, json!({"type": "array", "items": {"type": "string"}})),
        Parameter::Count(name) => (name, json!({"type": "integer", "minimum": 0})),
        Parameter::Flag(name) => (name, json!({"type": "boolean"})),
    };
    json!({"name": name, "in": "query", "schema": schema})
}
