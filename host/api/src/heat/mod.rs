//! Heat's REST API, version 1.

mod events;
mod group_outputs;
mod listing;
mod lookup;
mod preview;
mod request;
mod resources;
mod schema;
mod snapshots;
mod software;
mod stacks;
mod status;
mod types;
mod validate;
mod views;

use axum::Json;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, put};
use http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::app::App;
use crate::auth::Reader;
use crate::described::Parameter::{Count, Flag, Text, Texts};
use crate::described::{Routes, Takes};
use crate::observe;
use crate::origin::Origin;
pub(crate) use events::subject_of;
pub(crate) use lookup::{InResource, LiveStack, Named, ReadStack, WriteStack};
pub(crate) use request::StackBody;

pub(crate) const PROJECT: &str = "/v1/{project}";
const NAMED_STACK: &str = "/v1/{project}/stacks/{stack}";
pub(crate) const STACK: &str = "/v1/{project}/stacks/{stack}/{id}";
pub(crate) const RESOURCE: &str = "/v1/{project}/stacks/{stack}/{id}/resources/{resource}";

pub(crate) fn routes() -> Routes {
    let parts = [of_project(), look_ups(), of_stack(), of_resource(), of_software()];
    parts.into_iter().fold(routes_open_to_guests(), Routes::merge)
}

/// Those that take a guest's token as well as a user's.
pub(crate) fn routes_open_to_guests() -> Routes {
    Routes::default()
        .undescribed(NAMED_STACK, any_look_up())
        .below(RESOURCE)
        .get("/metadata", resources::metadata, "A resource's metadata")
        .post("/signal", resources::signal, "Signal a resource, or clear its hook")
        .taking(Takes::json::<Value>())
}

fn of_project() -> Routes {
    let look_up = lookup::redirect;
    Routes::default()
        .below(PROJECT)
        .get("/stacks", listing::list, "List stacks")
        .query(listing::QUERY)
        .post("/stacks", stacks::create, "Create or adopt a stack")
        .get("/stacks/detail", listing::detail, "List stacks with their parameters")
        .query(listing::QUERY)
        .post("/stacks/preview", preview::create, "Preview a create, in Heat's form")
        // A stack may have either name, so the other methods look it up.
        .undescribed("/stacks/detail", put(look_up).patch(look_up).delete(look_up))
        .undescribed("/stacks/preview", get(look_up).put(look_up).patch(look_up).delete(look_up))
        .post("/validate", validate::validate, "Validate a template, and list its parameters")
        .query(&[Flag("show_nested"), Text("ignore_errors")])
        .get("/resource_types", types::list, "List the types that the user can make")
        .query(&[Text("name"), Text("support_status"), Flag("with_description")])
        .get("/resource_types/{name}", types::show, "A type's schema, in Heat's form")
        .query(&[Flag("with_description")])
        .get(
            "/resource_types/{name}/template",
            types::template,
            "A template with one resource of a type",
        )
        .query(&[Text("template_type")])
        .get("/template_versions", types::template_versions, "List the template versions")
        .get(
            "/template_versions/{name}/functions",
            types::template_functions,
            "List a version's functions",
        )
        .query(&[Flag("with_condition_func")])
        .get("/build_info", build_info, "The server's version")
        .get("/services", observe::services, "List the hosts that share the store")
}

fn any_look_up() -> MethodRouter<App> {
    let look_up = lookup::redirect;
    get(look_up).post(look_up).put(look_up).patch(look_up).delete(look_up)
}

fn look_ups() -> Routes {
    let paths = ["/resources", "/events", "/template", "/actions", "/environment", "/files"];
    let add = |routes: Routes, path| {
        routes.undescribed(path, get(lookup::redirect).post(lookup::redirect))
    };
    let by_name = paths.into_iter().fold(Routes::default().below(NAMED_STACK), add);
    // An ARN whose slashes are not escaped takes three segments.
    by_name
        .below(STACK)
        .undescribed("/{arn_end}", any_look_up())
        .undescribed("/{arn_end}/{*rest}", any_look_up())
}

fn of_stack() -> Routes {
    Routes::default()
        .below(STACK)
        .get("", stacks::show, "A stack")
        .query(&[Flag("resolve_outputs")])
        .put("", stacks::update, "Update a stack")
        .patch("", stacks::update, "Update a stack, and keep what the body leaves out")
        .delete("", stacks::delete, "Delete a stack")
        .put("/preview", preview::update, "Preview an update, in Heat's form")
        .query(&[Flag("show_nested")])
        .patch("/preview", preview::update, "Preview a partial update, in Heat's form")
        .query(&[Flag("show_nested")])
        .post("/actions", stacks::act, "Check, suspend or resume a stack, or cancel its operation")
        .get("/template", stacks::template, "A stack's template")
        .get("/environment", stacks::environment, "A stack's environment")
        .get("/files", stacks::files, "A stack's files")
        .get("/export", stacks::export, "Export a stack, with its secrets")
        .delete("/abandon", stacks::abandon, "Export a stack, and forget it")
        .query(&[Count("after")])
        .get("/outputs", stacks::outputs, "List a stack's outputs, without values")
        .get("/outputs/{name}", stacks::output, "An output, even if it is secret")
        .get("/snapshots", snapshots::list, "List a stack's snapshots")
        .post("/snapshots", snapshots::create, "Take a snapshot")
        .get("/snapshots/{name}", snapshots::show, "A snapshot")
        .delete("/snapshots/{name}", snapshots::delete, "Delete a snapshot")
        .post("/snapshots/{name}/restore", snapshots::restore, "Restore a snapshot")
        .get("/resources", resources::list, "List a stack's resources")
        .query(resources::QUERY)
        .get("/events", events::of_stack, "List a stack's events")
        .query(events::QUERY)
}

fn of_resource() -> Routes {
    Routes::default()
        .below(RESOURCE)
        .get("", resources::show, "A resource")
        .query(&[Texts("with_attr")])
        .patch("", resources::mark_unhealthy, "Mark a resource unhealthy, or take that back")
        .get("/events", events::of_resource, "List a resource's events")
        .query(events::QUERY)
        .get("/events/{name}", events::show, "An event")
}

fn of_software() -> Routes {
    use software::{configs, deployments};
    Routes::default()
        .below("/v1/{project}/software_configs")
        .get("", configs::list, "List software configs")
        .query(&[Count("limit"), Text("marker")])
        .post("", configs::create, "Store a software config")
        .get("/{name}", configs::show, "A software config")
        .delete("/{name}", configs::delete, "Delete a software config")
        .below("/v1/{project}/software_deployments")
        .get("", deployments::list, "List software deployments")
        .query(&[Text("server_id")])
        .post("", deployments::create, "Store a software deployment")
        .get("/{name}", deployments::show, "A software deployment")
        .put("/{name}", deployments::update, "Change a software deployment")
        .delete("/{name}", deployments::delete, "Delete a software deployment")
        .get("/metadata/{name}", deployments::metadata, "The configs that are deployed to a server")
}

pub(crate) async fn versions(origin: Origin) -> impl IntoResponse {
    let link = json!({"rel": "self", "href": format!("{}/v1/", origin.base)});
    let version = json!({"id": "v1.0", "status": "CURRENT", "links": [link]});
    (StatusCode::MULTIPLE_CHOICES, Json(json!({"versions": [version]})))
}

#[derive(Serialize, JsonSchema)]
struct BuildInfo {
    api: Build,
    engine: Build,
}

#[derive(Serialize, JsonSchema)]
struct Build {
    revision: &'static str,
}

async fn build_info(_: Reader) -> Json<BuildInfo> {
    let revision = concat!("cresset ", env!("CARGO_PKG_VERSION"));
    Json(BuildInfo { api: Build { revision }, engine: Build { revision } })
}
