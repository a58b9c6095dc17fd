//! Software configs and deployments. The engine keeps them in Heat's shapes.

use axum::Json;
use axum::extract::FromRequestParts;
use cresset_contract::Object;
use cresset_engine::Software;
use http::StatusCode;
use http::request::Parts;
use serde::Serialize;
use serde_json::{Value, json};

use super::lookup::Named;
use crate::app::App;
use crate::auth::{Member, Reader};
use crate::body::JsonBody;
use crate::error::{ApiError, Reply};
use crate::query::Query;
use crate::segments::Segments;
use crate::wire::time;

/// The caller's own configs and deployments, for a reader.
pub(super) struct Own(Software);

impl FromRequestParts<App> for Own {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let user = Reader::from_request_parts(parts, app).await?;
        Ok(Self(app.engine().software(user.caller()?)))
    }
}

/// A record with its times as Heat gives them, and without one that it does not have yet.
fn view(record: impl Serialize) -> Value {
    let Value::Object(mut fields) = json!(record) else { return Value::Null };
    for name in ["creation_time", "updated_time"] {
        let given = fields.shift_remove(name).and_then(|given| given.as_str()?.parse().ok());
        fields.extend(given.map(|given| (name.to_owned(), time(given).into())));
    }
    fields.into()
}

fn default_to(object: &mut Object, key: &str, default: Value) {
    if object.get(key).is_none_or(Value::is_null) {
        object.insert(key.to_owned(), default);
    }
}

pub(super) mod configs {
    use super::*;

    const VALUE_TYPES: [&str; 5] = ["String", "Number", "CommaDelimitedList", "Json", "Boolean"];

    /// Newest first, and without their contents.
    pub async fn list(Own(software): Own, query: Query) -> Reply {
        if query.is_set("global_tenant")? {
            return Err(ApiError::forbidden("Software configs are listed one project at a time."));
        }
        let limit = query.count("limit")?.unwrap_or(usize::MAX);
        let configs = software.configs(query.get("marker"), limit).await?;
        let views = configs.iter().map(|config| {
            let created = time(config.creation_time);
            json!({"id": config.id, "name": config.name, "group": config.group, "creation_time": created})
        });
        Ok(Json(json!({"software_configs": views.collect::<Value>()})))
    }

    /// Fills in what guests' agents expect every config to have.
    fn with_defaults(mut config: Object) -> Reply<Value> {
        default_to(&mut config, "options", json!({}));
        for list in ["inputs", "outputs"] {
            for entry in config.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
                let named = entry
                    .as_object_mut()
                    .filter(|entry| entry.get("name").is_some_and(Value::is_string));
                let entry = named.ok_or_else(|| {
                    ApiError::bad_request(format!("Each of the {list} needs a name."))
                })?;
                default_to(entry, "type", json!("String"));
                if !VALUE_TYPES.iter().any(|known| entry["type"] == *known) {
                    let known = VALUE_TYPES.join(", ");
                    let message = format!("The type of each of the {list} is one of {known}.");
                    return Err(ApiError::bad_request(message));
                }
                if list == "outputs" {
                    default_to(entry, "error_output", json!(false));
                }
            }
        }
        Ok(config.into())
    }

    pub async fn create(_: Member, Own(software): Own, JsonBody(body): JsonBody<Object>) -> Reply {
        Ok(Json(
            json!({"software_config": view(software.create_config(with_defaults(body)?).await?)}),
        ))
    }

    pub async fn show(Own(software): Own, Segments(Named { name: id }): Segments<Named>) -> Reply {
        Ok(Json(json!({"software_config": view(software.config(&id).await?)})))
    }

    pub async fn delete(
        _: Member,
        Own(software): Own,
        Segments(Named { name: id }): Segments<Named>,
    ) -> Reply<StatusCode> {
        software.delete_config(&id).await?;
        Ok(StatusCode::NO_CONTENT)
    }
}

pub(super) mod deployments {
    use super::*;

    pub async fn list(Own(software): Own, query: Query) -> Reply {
        let deployments = software.deployments(query.get("server_id")).await?;
        Ok(Json(json!({"software_deployments": deployments.iter().map(view).collect::<Value>()})))
    }

    pub async fn metadata(
        Own(software): Own,
        Segments(Named { name: server }): Segments<Named>,
    ) -> Reply {
        let configs = software.server_metadata(&server).await?;
        Ok(Json(json!({"metadata": configs.iter().map(view).collect::<Value>()})))
    }

    pub async fn create(
        _: Member,
        Own(software): Own,
        JsonBody(mut body): JsonBody<Object>,
    ) -> Reply {
        default_to(&mut body, "input_values", json!({}));
        Ok(Json(
            json!({"software_deployment": view(software.create_deployment(body.into()).await?)}),
        ))
    }

    pub async fn show(Own(software): Own, Segments(Named { name: id }): Segments<Named>) -> Reply {
        Ok(Json(json!({"software_deployment": view(software.deployment(&id).await?)})))
    }

    pub async fn update(
        _: Member,
        Own(software): Own,
        Segments(Named { name: id }): Segments<Named>,
        JsonBody(mut body): JsonBody<Object>,
    ) -> Reply {
        // As in Heat, an empty value changes nothing.
        body.retain(|_, value| *value != "" && *value != json!({}));
        Ok(Json(
            json!({"software_deployment": view(software.update_deployment(&id, body.into()).await?)}),
        ))
    }

    pub async fn delete(
        _: Member,
        Own(software): Own,
        Segments(Named { name: id }): Segments<Named>,
    ) -> Reply<StatusCode> {
        software.delete_deployment(&id).await?;
        Ok(StatusCode::NO_CONTENT)
    }
}
