//! The three routers: for users, for guests, and for local commands.

use std::sync::LazyLock;

use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state, map_response, map_response_with_state};
use axum::response::{IntoResponse as _, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use http::{Method, StatusCode, Uri};
use serde_json::Value;

use crate::accounts::LocalCommand;
use crate::app::App;
use crate::auth::{Principal, authenticate};
use crate::budget::charge_project;
use crate::described::Routes;
use crate::error::{ApiError, Reply, reveal_cause};
use crate::listen::holding;
use crate::origin::Origin;
use crate::passing::pass_unmoved;
use crate::{
    cloudformation, console, credentials, extensions, guest, heat, observe, openapi, plugins,
    sign_in,
};

/// Every route below `/v1/{project}`, but the long polls.
fn of_projects() -> Routes {
    heat::routes()
        .merge(extensions::routes())
        .merge(plugins::routes())
        .merge(credentials::routes())
        .merge(sign_in::routes())
}

async fn description() -> Json<&'static Value> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
        let all = of_projects().merge(extensions::long_polls()).merge(sign_in::open_routes());
        openapi::document(&all.operations)
    });
    Json(&DOCUMENT)
}

pub(crate) fn for_users(app: &App) -> Router {
    let open = self_checking(app, true).merge(observe::routes());
    let open = open.merge(sign_in::open_routes().router).merge(console::pages());
    let open = open.route("/openapi.json", get(description));
    let own =
        assemble(app, queued(app, of_projects()).merge(extensions::long_polls().router), open);
    finish(app, own.layer(from_fn_with_state(app.clone(), pass_unmoved)))
}

pub(crate) fn for_guests(app: &App) -> Router {
    let open = self_checking(app, app.config().guests.cloudformation);
    let own = assemble(app, queued(app, heat::routes_open_to_guests()), open);
    // Only the routes that it has itself, so that it opens no more of Heat than of this host.
    finish(app, own.route_layer(from_fn_with_state(app.clone(), pass_unmoved)))
}

/// The routes that check their callers' proofs themselves.
fn self_checking(app: &App, serves_users: bool) -> Router<App> {
    let rest = || authenticated(app, queued(app, heat::routes())).with_state(app.clone());
    durable(app, guest::routes().merge(cloudformation::routes(serves_users.then(rest))))
}

fn queued(app: &App, routes: Routes) -> Router<App> {
    routes.router.route_layer(from_fn_with_state(app.clone(), queue_up))
}

fn authenticated(app: &App, routes: Router<App>) -> Router<App> {
    let charged = routes.route_layer(from_fn_with_state(app.clone(), charge_project));
    durable(app, charged).route_layer(from_fn_with_state(app.clone(), authenticate))
}

pub(crate) fn for_local_commands(app: &App) -> Router {
    finish(app, assemble(app, of_projects().merge(extensions::long_polls()).router, Router::new()))
        .layer(Extension(LocalCommand))
        .layer(map_response(reveal_cause))
}

fn assemble(app: &App, of_projects: Router<App>, others: Router<App>) -> Router<App> {
    others
        .route("/", get(heat::versions))
        .route("/versions", get(heat::versions))
        .merge(authenticated(app, of_projects))
        .method_not_allowed_fallback(no_such_method)
        .fallback(no_such_version_or_route)
}

fn finish(app: &App, routes: Router<App>) -> Router {
    routes
        .layer(from_fn_with_state(app.clone(), refuse_while_closing))
        .layer(from_fn_with_state(app.clone(), observe::trace))
        .with_state(app.clone())
}

/// Holds each answer until what it may tell of is on disk. Otherwise a crash could undo a
/// credential or a generated password that a client has already passed on.
fn durable(app: &App, routes: Router<App>) -> Router<App> {
    let after_sync = async |State(app): State<App>, response: Response| {
        // A store that takes no more writes can still be read.
        app.engine().store().sync().await.ok();
        response
    };
    routes.route_layer(map_response_with_state(app.clone(), after_sync))
}

/// A client that asks for another version of the API is told which there are.
async fn no_such_version_or_route(origin: Origin, uri: Uri) -> Response {
    match uri.path().split('/').nth(1).and_then(|first| first.strip_prefix('v')) {
        Some(version) if version != "1" && version.starts_with(char::is_numeric) => {
            heat::versions(origin).await.into_response()
        }
        _ => ApiError::no_such_route().into_response(),
    }
}

/// The router adds the `Allow` header.
async fn no_such_method(method: Method) -> Response {
    if method == Method::OPTIONS {
        return StatusCode::NO_CONTENT.into_response();
    }
    ApiError::http(StatusCode::METHOD_NOT_ALLOWED, "This path does not take that method.")
        .into_response()
}

/// Guests' reads have a queue apart from their project's users', and their signals wait in none.
async fn queue_up(
    State(app): State<App>,
    principal: Principal,
    origin: Origin,
    request: Request,
    next: Next,
) -> Response {
    let place = match &principal {
        Principal::User(user) => {
            origin.wait_in(app.queues(), user.project_id().unwrap_or_default()).await
        }
        Principal::Guest(guest) if request.method().is_safe() => {
            origin.wait_in(app.guest_queues(), &guest.tenant.project_id).await
        }
        Principal::Guest(_) => None,
    };
    holding(next.run(request).await, place)
}

async fn refuse_while_closing(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Reply<Response> {
    let closing = app.connections().closing();
    if closing.is_cancelled() {
        return Err(ApiError::shutting_down());
    }
    let response = next.run(request).await;
    // A request that lost its store midway is one to send to the next host.
    if closing.is_cancelled() && response.status().is_server_error() {
        return Err(ApiError::shutting_down());
    }
    Ok(response)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The end-to-end test of isolation walks the manual's table, so it must be whole.
    #[test]
    fn the_manual_lists_every_route() {
        let manual = include_str!("../../../docs/api.md");
        // A router cannot be iterated, but it prints its paths.
        let printed = format!("{:?}", of_projects().merge(extensions::long_polls()).router);
        let paths: Vec<_> =
            printed.split('"').filter_map(|text| text.strip_prefix(heat::PROJECT)).collect();
        assert!(paths.len() > 40, "{printed}");
        for path in paths {
            assert!(manual.contains(&format!("| `{path}` |")), "docs/api.md lacks {path}");
        }
        for operation in of_projects().merge(extensions::long_polls()).operations {
            let path = operation.path.strip_prefix(heat::PROJECT).unwrap();
            let end = format!("| `{path}` | {} |", operation.role.unwrap().name());
            let has_it = |row: &str| {
                row.split_once(&end).is_some_and(|it| it.0.contains(operation.method.as_str()))
            };
            assert!(manual.lines().any(has_it), "docs/api.md lacks {} {end}", operation.method);
        }
    }
}
