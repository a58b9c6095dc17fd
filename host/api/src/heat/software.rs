//! Software configs and deployments. The engine keeps them in Heat's shapes.

use axum::Json;
use axum::extract::FromRequestParts;
use cresset_contract::Object;
use cresset_engine::{Software, SoftwareConfig, SoftwareDeployment};
use http::request::Parts;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use std::marker::PhantomData;

use super::lookup::Named;
use crate::app::App;
use crate::auth::{Member, Reader};
use crate::body::JsonBody;
use crate::described::{Bare, NoContent, needs_role};
use crate::error::{Answer, ApiError, Reply};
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

needs_role!(Own: Reader);

/// A record with its times as Heat gives them, and without one that it does not have yet.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(with = "T", !transparent, inline, bound = "T: JsonSchema")]
struct Shown<T>(Object, #[serde(skip)] PhantomData<T>);

fn view<T: Serialize>(record: T) -> Shown<T> {
    let mut fields = json!(record).as_object_mut().map(std::mem::take).unwrap_or_default();
    for name in ["creation_time", "updated_time"] {
        let given = fields.shift_remove(name).and_then(|given| given.as_str()?.parse().ok());
        fields.extend(given.map(|given| (name.to_owned(), time(given).into())));
    }
    Shown(fields, PhantomData)
}

#[derive(Serialize, JsonSchema)]
struct ConfigHead {
    id: String,
    name: Option<String>,
    group: Option<String>,
    creation_time: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ConfigList {
    software_configs: Vec<ConfigHead>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OneConfig {
    software_config: Shown<SoftwareConfig>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DeploymentList {
    software_deployments: Vec<Shown<SoftwareDeployment>>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OneDeployment {
    software_deployment: Shown<SoftwareDeployment>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ServerConfigs {
    metadata: Vec<Shown<SoftwareConfig>>,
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
    pub async fn list(Own(software): Own, query: Query) -> Answer<ConfigList> {
        if query.is_set("global_tenant")? {
            return Err(ApiError::forbidden("Software configs are listed one project at a time."));
        }
        let limit = query.count("limit")?.unwrap_or(usize::MAX);
        let configs = software.configs(query.get("marker"), limit).await?;
        let heads = configs.into_iter().map(
            |cresset_engine::ConfigHead { id, name, group, creation_time }| ConfigHead {
                id,
                name,
                group,
                creation_time: time(creation_time),
            },
        );
        Ok(Json(ConfigList { software_configs: heads.collect() }))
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

    pub async fn create(
        _: Member,
        Own(software): Own,
        JsonBody(body): JsonBody<Object>,
    ) -> Answer<OneConfig> {
        Ok(Json(OneConfig {
            software_config: view(software.create_config(with_defaults(body)?).await?),
        }))
    }

    pub async fn show(
        Own(software): Own,
        Segments(Named { name: id }): Segments<Named>,
    ) -> Answer<OneConfig> {
        Ok(Json(OneConfig { software_config: view(software.config(&id).await?) }))
    }

    pub async fn delete(
        _: Member,
        Own(software): Own,
        Segments(Named { name: id }): Segments<Named>,
    ) -> Reply<NoContent> {
        software.delete_config(&id).await?;
        Ok(Bare)
    }
}

pub(super) mod deployments {
    use super::*;

    pub async fn list(Own(software): Own, query: Query) -> Answer<DeploymentList> {
        let deployments = software.deployments(query.get("server_id")).await?;
        Ok(Json(DeploymentList {
            software_deployments: deployments.into_iter().map(view).collect(),
        }))
    }

    pub async fn metadata(
        Own(software): Own,
        Segments(Named { name: server }): Segments<Named>,
    ) -> Answer<ServerConfigs> {
        let configs = software.server_metadata(&server).await?;
        Ok(Json(ServerConfigs { metadata: configs.into_iter().map(view).collect() }))
    }

    pub async fn create(
        _: Member,
        Own(software): Own,
        JsonBody(mut body): JsonBody<Object>,
    ) -> Answer<OneDeployment> {
        default_to(&mut body, "input_values", json!({}));
        Ok(Json(OneDeployment {
            software_deployment: view(software.create_deployment(body.into()).await?),
        }))
    }

    pub async fn show(
        Own(software): Own,
        Segments(Named { name: id }): Segments<Named>,
    ) -> Answer<OneDeployment> {
        Ok(Json(OneDeployment { software_deployment: view(software.deployment(&id).await?) }))
    }

    pub async fn update(
        _: Member,
        Own(software): Own,
        Segments(Named { name: id }): Segments<Named>,
        JsonBody(mut body): JsonBody<Object>,
    ) -> Answer<OneDeployment> {
        // As in Heat, an empty value changes nothing.
        body.retain(|_, value| *value != "" && *value != json!({}));
        Ok(Json(OneDeployment {
            software_deployment: view(software.update_deployment(&id, body.into()).await?),
        }))
    }

    pub async fn delete(
        _: Member,
        Own(software): Own,
        Segments(Named { name: id }): Segments<Named>,
    ) -> Reply<NoContent> {
        software.delete_deployment(&id).await?;
        Ok(Bare)
    }
}
