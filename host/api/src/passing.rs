//! While a cloud moves from Heat, passes the requests of the projects that Heat still has to Heat.
//! Heat decides what their credentials allow, and this host adds none.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use cresset_engine::{Phase, Tenant};
use futures::TryStreamExt as _;
use http::request::Parts;
use http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt as _, Limited, StreamBody};
use hyper::body::{Body as _, Frame};
use percent_encoding::percent_decode_str;
use sync_wrapper::SyncStream;

use crate::app::App;
use crate::auth::{OWN_PROJECT, open_request};
use crate::config::BaseUrl;
use crate::error::{ApiError, Reply};
use crate::listen::holding;
use crate::origin::{self, Origin};
use crate::{body, guest_keys, links};

/// Longer than Heat waits for its own engine.
const PATIENCE: Duration = Duration::from_secs(600);

/// The collections of a project that Heat has too. The others are always this host's.
const HEATS: [&str; 8] = [
    "stacks",
    "validate",
    "software_configs",
    "software_deployments",
    "resource_types",
    "template_versions",
    "build_info",
    "services",
];

/// The headers that speak of one connection only.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
    "expect",
];

/// Which of Heat's two APIs a request is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Api {
    Rest,
    CloudFormation,
}

/// Stands before every route of a listener.
pub(crate) async fn pass_unmoved(
    State(app): State<App>,
    origin: Origin,
    request: Request,
    next: Next,
) -> Reply<Response> {
    let token = origin::text(request.headers(), "x-auth-token").unwrap_or_default();
    if app.config().heat.is_none() || guest_keys::is_token(token) {
        return Ok(next.run(request).await);
    }
    let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let Some((api, project)) = project_in(&path) else {
        return Ok(next.run(request).await);
    };
    let heat = heat_for(&app, api, project, request.method().is_safe()).await?;
    let Some((heat, account)) = heat.zip(app.service_account()) else {
        return Ok(next.run(request).await);
    };
    if api == Api::CloudFormation {
        let (head, body) = request.into_parts();
        let body = body::read(body, app.config().guests.max_signal_bytes).await?;
        return pass(&app, heat, (&origin, None), head, body.into()).await;
    }
    let session = account.session_for(token, origin.client, project).await?;
    // Heat lets an admin reach any stack below their own project, also one that is moving.
    if session.identity().is_admin() {
        for segment in path.split('/').skip(4).take(3) {
            if app.engine().has_stack(segment).await? {
                return Ok(next.run(request).await);
            }
        }
    }
    let (head, body) = request.into_parts();
    pass(&app, heat, (&origin, Some(&session.identity().project_id)), head, body).await
}

/// The project that a path of Heat's names.
fn project_in(path: &str) -> Option<(Api, &str)> {
    let (first, rest) = path.strip_prefix("/v1/")?.split_once('/')?;
    if ["signal", "waitcondition"].contains(&first) {
        return Some((Api::CloudFormation, links::project_in_arn(rest)?));
    }
    let is_heats = first != OWN_PROJECT && HEATS.contains(&rest.split('/').next()?);
    is_heats.then_some((Api::Rest, first))
}

/// The Heat that answers a project's request, or none if this host does. While a project moves,
/// nobody takes its changes.
pub(crate) async fn heat_for<'a>(
    app: &'a App,
    api: Api,
    project: &str,
    only_reads: bool,
) -> Reply<Option<&'a BaseUrl>> {
    let Some((heat, account)) = app.config().heat.as_ref().zip(app.service_account()) else {
        return Ok(None);
    };
    let tenant = Tenant { project_id: project.to_owned(), ..Tenant::of(&account.session) };
    match (app.engine().phase(&tenant).await?, only_reads) {
        (Some(Phase::Moved), _) | (Some(Phase::Releasing | Phase::Returning), true) => Ok(None),
        (None, _) | (Some(Phase::Adopting | Phase::Forgetting), true) => Ok(match api {
            Api::Rest => Some(&heat.url),
            Api::CloudFormation => heat.cloudformation_url.as_ref(),
        }),
        (Some(_), false) => Err(ApiError::moving(
            "The project is moving between Heat and Cresset. Try again when that has ended.",
        )),
    }
}

/// Sends a request on as it came. Its host stays, since signatures cover that and links repeat it.
/// It waits in the queue of the project that it has proved. Those that only Heat can check share one.
pub(crate) async fn pass(
    app: &App,
    heat: &BaseUrl,
    (origin, project): (&Origin, Option<&str>),
    head: Parts,
    body: Body,
) -> Reply<Response> {
    let limit = app.config().server.max_body_bytes;
    if body.size_hint().lower() > limit as u64 {
        return Err(ApiError::too_large(limit));
    }
    let target = head.uri.path_and_query().map_or("", |it| it.as_str());
    // A URL loses its dot segments, and would then be another project's.
    let decoded = |text: &str| percent_decode_str(text).collect::<Vec<u8>>();
    let is_as_sent = |url: &url::Url| decoded(url.path()).ends_with(&decoded(head.uri.path()));
    let url =
        format!("{heat}{target}").parse().ok().filter(|url| is_as_sent(url) && heat.covers(url));
    let url = url.ok_or_else(ApiError::no_such_route)?;
    let open = project.map(|project| open_request(app, project)).transpose()?;
    project.inspect(|project| origin.charge_to(project));
    let place = match project {
        Some(project) => origin.wait_in(app.queues(), project).await,
        None => origin.wait_in(app.guest_queues(), "").await,
    };
    let account = app.service_account().ok_or_else(ApiError::unauthorized)?;

    let mut headers = head.headers;
    drop_hop_by_hop(&mut headers);
    headers.remove(header::FORWARDED);
    headers.remove("x-forwarded-host");
    let scheme = origin.base.split(':').next().map(str::to_owned);
    let client = origin.client.map(|address| address.to_string());
    for (name, value) in [("x-forwarded-proto", scheme), ("x-forwarded-for", client)] {
        headers.remove(name);
        if let Some(value) = value.and_then(|it| it.parse().ok()) {
            headers.insert(name, value);
        }
    }
    let mut request = account.session.http_client(&url)?.request(head.method, url).headers(headers);
    if !body.is_end_stream() {
        let frames = Limited::new(body, limit).into_data_stream().map_ok(Frame::data);
        request = request.body(reqwest::Body::wrap(StreamBody::new(SyncStream::new(frames))));
    }
    let answer = request.timeout(PATIENCE).send().await.map_err(|error| {
        tracing::warn!(error = ?error.without_url(), "could not pass a request to Heat");
        ApiError::http(StatusCode::BAD_GATEWAY, "Heat, which serves this project, does not answer.")
    })?;
    let mut answer = http::Response::<reqwest::Body>::from(answer).map(Body::new);
    drop_hop_by_hop(answer.headers_mut());
    Ok(holding(holding(answer, place), open))
}

fn drop_hop_by_hop(headers: &mut HeaderMap) {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_heats_own_paths_name_a_project() {
        for (path, expected) in [
            ("/v1/p/stacks/web", Some(Api::Rest)),
            (
                "/v1/signal/arn:openstack:heat::p:stacks/web/1/resources/up",
                Some(Api::CloudFormation),
            ),
            ("/v1/-/stacks", None),
            ("/v1/p/migrations/q", None),
            ("/healthz", None),
        ] {
            assert_eq!(project_in(path), expected.map(|api| (api, "p")), "{path}");
        }
    }
}
