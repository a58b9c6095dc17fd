//! What templates may use: resource types, template versions and functions.

use schemars::JsonSchema;
use serde::Serialize;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use cresset_contract::{SupportStatus, TypeManifest};
use cresset_template::{FunctionInfo, Version};
use http::StatusCode;
use regex::RegexBuilder;
use serde_json::json;

use super::lookup::Named;
use super::schema;
use crate::app::App;
use crate::auth::{Actor, Member, Reader};
use crate::error::{Answer, ApiError, Reply};
use crate::query::Query;
use crate::segments::Segments;

/// The most memory that the compiled form of a `name` filter may take.
const MAX_PATTERN_BYTES: usize = 1 << 18;

#[derive(Serialize, JsonSchema)]
pub(super) struct TypeList {
    resource_types: Vec<ListedType>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum ListedType {
    Name(String),
    Described { resource_type: String, description: String },
}

#[derive(Serialize, JsonSchema)]
pub(super) struct VersionList {
    template_versions: Vec<TemplateVersion>,
}

#[derive(Serialize, JsonSchema)]
struct TemplateVersion {
    version: String,
    /// `hot` or `cfn`.
    #[serde(rename = "type")]
    kind: &'static str,
    aliases: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct FunctionList {
    template_functions: Vec<FunctionInfo>,
}

pub(super) async fn list(State(app): State<App>, user: Reader, query: Query) -> Answer<TypeList> {
    let status = query.get("support_status").map(support_status).transpose()?;
    let pattern = format!("^(?:{})", query.get("name").unwrap_or_default());
    // As in Heat, a pattern that is not valid matches nothing.
    let pattern = RegexBuilder::new(&pattern).size_limit(MAX_PATTERN_BYTES).build().ok();
    let with_description = query.is_set("with_description")?;
    if query.get("version").is_some() {
        return Err(ApiError::not_supported(
            "Filtering types by the release of Heat that added them",
        ));
    }

    let catalog = app.registry().catalog(user.project_id().unwrap_or_default());
    let mut listed = Vec::new();
    for manifest in catalog.manifests() {
        let TypeManifest { name, description, support, .. } = &*manifest;
        let is_wanted = support.status != SupportStatus::Hidden
            && status.is_none_or(|status| status == support.status)
            && pattern.as_ref().is_some_and(|pattern| pattern.is_match(name));
        if is_wanted && is_of_use(&app, &user, &manifest).await {
            listed.push(match with_description {
                true => ListedType::Described {
                    resource_type: name.clone(),
                    description: description.clone(),
                },
                false => ListedType::Name(name.clone()),
            });
        }
    }
    Ok(Json(TypeList { resource_types: listed }))
}

/// Whether a type is for such a user, and their cloud has what it needs.
async fn is_of_use(app: &App, user: &Actor, manifest: &TypeManifest) -> bool {
    let Ok(caller) = user.caller() else { return true };
    let session = &caller.session;
    let (roles, user) = (&app.engine().options().roles, session.identity());
    let is_left_to_the_cloud = manifest.for_admins && roles.admin_types.is_none();
    if roles.against_type(user, &manifest.name, manifest.for_admins).is_some()
        || (is_left_to_the_cloud && !user.is_admin())
    {
        return false;
    }
    let Some(service) = manifest.needed_service() else { return true };
    if session.check_reach(service).await.is_err() {
        return false;
    }
    let Some(alias) = &manifest.extension else { return true };
    // A service that does not answer just now is no reason to hide its types.
    let offered = session.service(service).await;
    offered.map_or(true, |it| {
        it["extensions"].as_array().is_some_and(|all| all.contains(&json!(alias)))
    })
}

fn support_status(name: &str) -> Reply<SupportStatus> {
    serde_json::from_value(json!(name)).map_err(|_| {
        ApiError::refused(
            "Invalid",
            "support_status is SUPPORTED, DEPRECATED, UNSUPPORTED or HIDDEN.",
        )
    })
}

fn manifest(app: &App, user: &Actor, name: &str) -> Reply<Arc<TypeManifest>> {
    let plugin = app.registry().catalog(user.project_id().unwrap_or_default()).get(name);
    Ok(plugin.ok_or_else(|| ApiError::not_found("Resource Type", name))?.manifest.clone())
}

pub(super) async fn show(
    State(app): State<App>,
    user: Reader,
    Segments(Named { name }): Segments<Named>,
    query: Query,
) -> Reply {
    let manifest = manifest(&app, &user, &name)?;
    let mut view = schema::describe(&name, &manifest);
    if query.is_set("with_description")? {
        view["description"] = json!(manifest.description);
    }
    Ok(Json(view))
}

pub(super) async fn template(
    State(app): State<App>,
    user: Member,
    Segments(Named { name }): Segments<Named>,
    query: Query,
) -> Reply {
    let manifest = manifest(&app, &user, &name)?;
    match query.get("template_type").map(str::to_ascii_lowercase).as_deref() {
        None | Some("cfn") => Ok(Json(schema::cfn_template(&name, &manifest))),
        Some("hot") => Ok(Json(schema::hot_template(&name, &manifest))),
        Some(_) => Err(ApiError::bad_request("Template type is not supported: give cfn or hot.")),
    }
}

pub(super) async fn template_versions(_: Reader) -> Json<VersionList> {
    let versions = Version::ALL.map(|version| {
        let qualified = |name| format!("{}.{name}", version.key());
        TemplateVersion {
            version: qualified(version.date()),
            kind: if version.is_hot() { "hot" } else { "cfn" },
            aliases: Vec::from_iter(version.alias().map(qualified)),
        }
    });
    Json(VersionList { template_versions: versions.into() })
}

pub(super) async fn template_functions(
    _: Reader,
    Segments(Named { name }): Segments<Named>,
    query: Query,
) -> Answer<FunctionList> {
    let version = name.split_once('.').and_then(|(key, date)| Version::find(key, date));
    let version = version.ok_or_else(|| {
        ApiError::new(
            StatusCode::NOT_FOUND,
            "NotFound",
            format!("Template with version {name} not found"),
        )
    })?;
    Ok(Json(FunctionList {
        template_functions: version.functions(query.is_set("with_condition_func")?),
    }))
}
