//! Signed URLs: `URL-*` headers stand in for a token, on some paths of one queue.

use serde_json::json;

use super::Queue;
use crate::seed::Cloud;
use crate::state::Db;
use crate::time::Time;
use crate::wire::schema::{Field, Shape, optional};
use crate::wire::{Answer, Call, Caller, Fields, Refusal, Reply, Request};

const FIELDS: &[Field] = &[
    optional("paths", Shape::List(&Shape::Choice(&["messages", "subscriptions", "claims"]), 3)),
    optional(
        "methods",
        Shape::List(
            &Shape::Choice(&["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"]),
            7,
        ),
    ),
    optional("expires", Shape::Matching(|text| Time::parse(text).is_some(), "a timestamp")),
];

fn signature(
    db: &Db,
    mut paths: Vec<&str>,
    mut methods: Vec<&str>,
    project: &str,
    expires: Time,
) -> String {
    paths.sort_unstable();
    methods.sort_unstable();
    Cloud::sign(db, &json!([paths, methods, project, expires.seconds()]).to_string())
}

pub(super) fn share(db: &Db, call: &Call, queue: &Queue) -> Answer {
    let body = call.checked(FIELDS)?;
    let paths: Vec<String> = body.read("paths").unwrap_or_else(|| vec!["messages".into()]);
    let paths: Vec<_> = paths.iter().map(|path| format!("{}/{path}", queue.path())).collect();
    let methods: Vec<String> = body.read("methods").unwrap_or_else(|| vec!["GET".into()]);
    let expires = body.text("expires").and_then(Time::parse).unwrap_or(db.now.plus_seconds(86_400));
    let signed = signature(db, borrowed(&paths), borrowed(&methods), &queue.project, expires);
    let expires = expires.zulu().replace('Z', "");
    Ok(Reply::json(
        200,
        &json!({"paths": paths, "methods": methods, "project": queue.project, "expires": expires, "signature": signed}),
    ))
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

pub(crate) fn is_signed(request: &Request) -> bool {
    request.header("url-signature").is_some()
}

pub(crate) fn signed_caller(db: &Db, request: &Request) -> Result<Caller, Refusal> {
    let header = |name| request.header(name).unwrap_or_default();
    let (paths, methods): (Vec<_>, Vec<_>) =
        (header("url-paths").split(',').collect(), header("url-methods").split(',').collect());
    let path = request.path.trim_start_matches("/messaging");
    let is_covered = methods.contains(&request.method.as_str())
        && paths.iter().any(|signed| path.starts_with(signed));
    let project = header("x-project-id");
    match Time::parse(header("url-expires")).filter(|end| is_covered && *end > db.now) {
        Some(end) if signature(db, paths, methods, project, end) == header("url-signature") => {
            Ok(Caller::bearer(project))
        }
        _ => Err(Refusal::no_route()),
    }
}
