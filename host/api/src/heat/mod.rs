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

use axum::response::IntoResponse;
use axum::routing::{MethodRouter, delete, get, post, put};
use axum::{Json, Router};
use http::StatusCode;
use serde_json::{Value, json};

use crate::app::App;
use crate::auth::Reader;
use crate::observe;
use crate::origin::Origin;
pub(crate) use events::subject_of;
pub(crate) use lookup::{InResource, LiveStack, Named, ReadStack, WriteStack};
pub(crate) use request::StackBody;

pub(crate) const PROJECT: &str = "/v1/{project}";
const NAMED_STACK: &str = "/v1/{project}/stacks/{stack}";
pub(crate) const STACK: &str = "/v1/{project}/stacks/{stack}/{id}";
pub(crate) const RESOURCE: &str = "/v1/{project}/stacks/{stack}/{id}/resources/{resource}";

fn below<const N: usize>(prefix: &str, routes: [(&str, MethodRouter<App>); N]) -> Router<App> {
    let add = |router: Router<App>, (path, route)| router.route(&format!("{prefix}{path}"), route);
    routes.into_iter().fold(Router::new(), add)
}

pub(crate) fn routes() -> Router<App> {
    let parts = [of_project(), look_ups(), of_stack(), of_resource(), of_software()];
    parts.into_iter().fold(routes_open_to_guests(), Router::merge)
}

/// Those that take a guest's token as well as a user's.
pub(crate) fn routes_open_to_guests() -> Router<App> {
    let own = [("/metadata", get(resources::metadata)), ("/signal", post(resources::signal))];
    below(RESOURCE, own).route(NAMED_STACK, any_look_up())
}

fn of_project() -> Router<App> {
    let look_up = lookup::redirect;
    let routes = [
        ("/stacks", get(listing::list).post(stacks::create)),
        // A stack may have either name, so the other methods look it up.
        ("/stacks/detail", get(listing::detail).put(look_up).patch(look_up).delete(look_up)),
        (
            "/stacks/preview",
            post(preview::create).get(look_up).put(look_up).patch(look_up).delete(look_up),
        ),
        ("/validate", post(validate::validate)),
        ("/resource_types", get(types::list)),
        ("/resource_types/{name}", get(types::show)),
        ("/resource_types/{name}/template", get(types::template)),
        ("/template_versions", get(types::template_versions)),
        ("/template_versions/{name}/functions", get(types::template_functions)),
        ("/build_info", get(build_info)),
        ("/services", get(observe::services)),
    ];
    below(PROJECT, routes)
}

fn any_look_up() -> MethodRouter<App> {
    let look_up = lookup::redirect;
    get(look_up).post(look_up).put(look_up).patch(look_up).delete(look_up)
}

fn look_ups() -> Router<App> {
    let paths = ["/resources", "/events", "/template", "/actions", "/environment", "/files"];
    let by_name = paths.map(|path| (path, get(lookup::redirect).post(lookup::redirect)));
    // An ARN whose slashes are not escaped takes three segments.
    below(NAMED_STACK, by_name)
        .route(&format!("{STACK}/{{arn_end}}"), any_look_up())
        .route(&format!("{STACK}/{{arn_end}}/{{*rest}}"), any_look_up())
}

fn of_stack() -> Router<App> {
    let routes = [
        ("", get(stacks::show).put(stacks::update).patch(stacks::update).delete(stacks::delete)),
        ("/preview", put(preview::update).patch(preview::update)),
        ("/actions", post(stacks::act)),
        ("/template", get(stacks::template)),
        ("/environment", get(stacks::environment)),
        ("/files", get(stacks::files)),
        ("/export", get(stacks::export)),
        ("/abandon", delete(stacks::abandon)),
        ("/outputs", get(stacks::outputs)),
        ("/outputs/{name}", get(stacks::output)),
        ("/snapshots", get(snapshots::list).post(snapshots::create)),
        ("/snapshots/{name}", get(snapshots::show).delete(snapshots::delete)),
        ("/snapshots/{name}/restore", post(snapshots::restore)),
        ("/resources", get(resources::list)),
        ("/events", get(events::of_stack)),
    ];
    below(STACK, routes)
}

fn of_resource() -> Router<App> {
    let routes = [
        ("", get(resources::show).patch(resources::mark_unhealthy)),
        ("/events", get(events::of_resource)),
        ("/events/{name}", get(events::show)),
    ];
    below(RESOURCE, routes)
}

fn of_software() -> Router<App> {
    use software::{configs, deployments};
    let deployment = get(deployments::show).put(deployments::update).delete(deployments::delete);
    let routes = [
        ("/software_configs", get(configs::list).post(configs::create)),
        ("/software_configs/{name}", get(configs::show).delete(configs::delete)),
        ("/software_deployments", get(deployments::list).post(deployments::create)),
        ("/software_deployments/{name}", deployment),
        ("/software_deployments/metadata/{name}", get(deployments::metadata)),
    ];
    below(PROJECT, routes)
}

pub(crate) async fn versions(origin: Origin) -> impl IntoResponse {
    let link = json!({"rel": "self", "href": format!("{}/v1/", origin.base)});
    let version = json!({"id": "v1.0", "status": "CURRENT", "links": [link]});
    (StatusCode::MULTIPLE_CHOICES, Json(json!({"versions": [version]})))
}

async fn build_info(_: Reader) -> Json<Value> {
    let build = json!({"revision": concat!("cresset ", env!("CARGO_PKG_VERSION"))});
    Json(json!({"api": build, "engine": build}))
}
