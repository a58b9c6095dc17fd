//! Containers. Their access lists are stored, but grant nothing.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Headers, Object, listing, not_allowed, take_headers, with_headers};
use crate::state::{Db, Record};
use crate::time::Time;
use crate::wire::{Answer, Call, Refusal, Reply};

/// Names the container that takes an object when it is overwritten.
const VERSIONS: &str = "x-versions-location";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Container {
    /// `PROJECT/NAME`
    pub id: String,
    pub project: String,
    pub name: String,
    pub headers: Headers,
    created: Time,
}

impl Record for Container {
    const TABLE: &'static str = "containers";

    fn id(&self) -> &str {
        &self.id
    }
}

impl Container {
    pub(super) fn named(db: &Db, project: &str, name: &str) -> Result<Arc<Self>, Refusal> {
        db.get(&format!("{project}/{name}")).ok_or_else(Refusal::no_route)
    }

    /// If it keeps an object's older versions: their container's id, and how their names start.
    pub(super) fn archive_of(&self, name: &str) -> Option<(String, String)> {
        let container = format!("{}/{}", self.project, self.headers.get(VERSIONS)?);
        Some((container, format!("{:03x}{name}/", name.chars().count())))
    }

    fn objects(&self, db: &Db) -> Vec<Arc<Object>> {
        db.with_prefix(&format!("{}/", self.id)).collect()
    }

    /// Its line in the account's listing.
    pub(super) fn entry(&self, db: &Db) -> Value {
        let objects = self.objects(db);
        let bytes: usize = objects.iter().map(|object| object.size).sum();
        json!({"name": self.name, "count": objects.len(), "bytes": bytes, "last_modified": self.created.naive()})
    }
}

pub(super) fn route(db: &mut Db, call: &Call, project: &str, name: &str) -> Answer {
    match (call.method.as_str(), Container::named(db, project, name)) {
        ("PUT", Err(_)) if name.len() > 256 || name.contains('/') => {
            Err(Refusal::bad_request("A container's name has at most 256 bytes, and no slash."))
        }
        ("PUT", Err(_)) => {
            let id = format!("{project}/{name}");
            save(
                db,
                call,
                Container {
                    id,
                    project: project.into(),
                    name: name.into(),
                    headers: Headers::new(),
                    created: db.now,
                },
                201,
            )
        }
        (_, Err(missing)) => Err(missing),
        ("PUT", Ok(container)) => save(db, call, Arc::unwrap_or_clone(container), 202),
        ("POST", Ok(container)) => save(db, call, Arc::unwrap_or_clone(container), 204),
        ("GET" | "HEAD", Ok(container)) => {
            let entries: Vec<_> =
                container.objects(db).iter().map(|object| object.entry()).collect();
            let reply = with_headers(listing(call, &entries), &container.headers)
                .header("x-container-object-count", entries.len());
            Ok(reply.header("x-container-bytes-used", &container.entry(db)["bytes"]))
        }
        ("DELETE", Ok(container)) if container.objects(db).is_empty() => {
            db.remove::<Container>(&container.id);
            Ok(Reply::empty(204))
        }
        ("DELETE", Ok(_)) => {
            Err(Refusal::conflict("There was a conflict when trying to complete your request."))
        }
        _ => Err(not_allowed()),
    }
}

fn save(db: &mut Db, call: &Call, mut container: Container, status: u16) -> Answer {
    let is_kept = |name: &str| {
        name.starts_with("x-container-meta-")
            || matches!(name, "x-container-read" | "x-container-write" | VERSIONS)
    };
    take_headers(call, &mut container.headers, is_kept)?;
    db.put(container);
    Ok(Reply::empty(status))
}
