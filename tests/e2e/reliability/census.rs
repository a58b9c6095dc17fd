//! Reads a project's objects whole, through the cloud's public APIs alone.

use anyhow::{Result, ensure};
use cresset_cloud::Session;
use cresset_contract::{Method, ObjectKind, Request, Response};
use serde_json::{Value, json};

/// Each kind as the simulator's inventory names it, its service, and its list's path.
const LISTS: &[(&str, &str, &str)] = &[
    ("servers", "compute", "/servers/detail"),
    ("server_groups", "compute", "/os-server-groups"),
    ("keypairs", "compute", "/os-keypairs"),
    ("volumes", "block-storage", "/volumes/detail"),
    ("snapshots", "block-storage", "/snapshots/detail"),
    ("backups", "block-storage", "/backups/detail"),
    ("networks", "network", "/networks"),
    ("subnets", "network", "/subnets"),
    ("ports", "network", "/ports"),
    ("routers", "network", "/routers"),
    ("floatingips", "network", "/floatingips"),
    ("security_groups", "network", "/security-groups"),
    ("volume_types", "block-storage", "/types"),
    ("qos_specs", "block-storage", "/qos-specs"),
    ("queues", "messaging", "/queues"),
    ("projects", "identity", "/projects"),
    ("users", "identity", "/users"),
];

/// Nova shows tags and `delete_on_termination` from here on.
const COMPUTE_VERSION: &str = "2.79";

/// The headers of a container that its owner sets.
const CONTAINER_HEADERS: &[&str] = &["x-container-meta-", "x-container-read", "x-container-write"];

pub struct CloudObject {
    /// Such as `servers`.
    pub kind: &'static str,
    pub id: String,
    pub body: Value,
}

/// The objects of the wanted kinds. A container's body holds its objects' contents.
pub async fn take(session: &Session, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<CloudObject>> {
    let mut all = Vec::new();
    for &(kind, service, path) in LISTS.iter().filter(|(kind, ..)| is_wanted(kind)) {
        let list = ObjectKind {
            service: service.to_owned(),
            microversion: (service == "compute").then(|| COMPUTE_VERSION.to_owned()),
            path: path.to_owned(),
            list_key: Some(kind.to_owned()),
            ..ObjectKind::default()
        };
        for mut body in visible(session, &list).await? {
            // Nova wraps each key pair of a list, and knows it by its name.
            if let Some(pair) = body.get_mut("keypair") {
                body = pair.take();
            }
            let id = body["id"].as_str().or(body["name"].as_str()).unwrap_or_default().to_owned();
            all.push(CloudObject { kind, id, body });
        }
    }
    for row in cresset_sim::collections().filter(|row| is_wanted(row.kind)) {
        for (_, body) in plain(session, row).await? {
            all.push(CloudObject { kind: row.kind, id: row.id_of(&body).into(), body });
        }
    }
    if is_wanted("containers") {
        for name in names(&swift(session, "/").await?) {
            let body = container(session, &name).await?;
            all.push(CloudObject { kind: "containers", id: name, body });
        }
    }
    Ok(all)
}

/// A collection is empty where the cloud lacks its service, and to a member who may not list it.
async fn visible(session: &Session, list: &ObjectKind) -> Result<Vec<Value>> {
    if session.check_reach(&list.service).await.is_err() {
        return Ok(Vec::new());
    }
    match session.list(list, &[]).await {
        Err(fault) if fault.message.contains("answered 403") && !session.identity().is_admin() => {
            Ok(Vec::new())
        }
        other => Ok(other?),
    }
}

/// The objects of one of the simulator's plain collections, in any parent, each with its path.
async fn plain(session: &Session, row: &cresset_sim::Row) -> Result<Vec<(String, Value)>> {
    if row.is_quota() {
        // It is the one that the fixtures set.
        let path = format!("{}/{}", row.path, cresset_sim::DEMO.project_id());
        let read =
            cresset_contract::Request::new(row.service(), cresset_contract::Method::Get, &path);
        let answer = session.send(&read).await?;
        let limits = answer
            .json()
            .filter(|_| answer.is_success() && session.identity().user_name == "admin");
        return Ok(Vec::from_iter(
            limits.map(|limits| (path, serde_json::json!({"id": row.kind, "limits": limits}))),
        ));
    }
    let parents = match cresset_sim::collections().find(|it| it.kind == row.parent) {
        Some(parent) => Box::pin(plain(session, parent)).await?,
        None if row.parent.is_empty() => vec![Default::default()],
        None => {
            let (service, path) = (row.service().to_owned(), format!("/{}", row.parent));
            let list = ObjectKind {
                service,
                path,
                list_key: Some(row.parent.to_owned()),
                ..ObjectKind::default()
            };
            let place =
                |body: Value| (format!("{}/{}", list.path, body["id"].as_str().unwrap()), body);
            session.list(&list, &[]).await?.into_iter().map(place).collect()
        }
    };
    let mut all = Vec::new();
    for (parent, _) in parents {
        let (service, path) = (row.service().to_owned(), parent + row.path);
        let list = ObjectKind {
            service,
            list_path: Some(path.clone() + row.list_suffix()),
            path,
            list_key: row.list_key().map(str::to_owned),
            ..ObjectKind::default()
        };
        let place = |body: Value| (format!("{}/{}", list.path, row.id_of(&body)), body);
        all.extend(visible(session, &list).await?.into_iter().map(place));
    }
    Ok(all)
}

async fn container(session: &Session, name: &str) -> Result<Value> {
    let listing = swift(session, &format!("/{name}")).await?;
    let mut objects = Vec::new();
    for object in names(&listing) {
        let answer = swift(session, &format!("/{name}/{object}")).await?;
        let contents =
            answer.json().unwrap_or_else(|| json!(String::from_utf8_lossy(&answer.body)));
        objects.push(json!({"name": object, "contents": contents}));
    }
    let mut body = json!({"name": name, "objects": objects});
    for (header, value) in listing.headers {
        if CONTAINER_HEADERS.iter().any(|start| header.starts_with(start)) {
            body[header] = value.into();
        }
    }
    Ok(body)
}

async fn swift(session: &Session, path: &str) -> Result<Response> {
    let query = vec![("format".to_owned(), "json".to_owned())];
    let request = Request { query, ..Request::new("object-store", Method::Get, path) };
    let response = session.send(&request).await?;
    ensure!(response.is_success(), "Swift answered {} to GET {path}", response.status);
    Ok(response)
}

fn names(listing: &Response) -> Vec<String> {
    let entries = listing.json().unwrap_or_default();
    let entries = entries.as_array().into_iter().flatten();
    entries.filter_map(|entry| Some(entry["name"].as_str()?.to_owned())).collect()
}
