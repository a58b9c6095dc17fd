//! Objects.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Container, Headers, not_allowed, take_headers, with_headers};
use crate::state::{Db, Record};
use crate::time::Time;
use crate::wire::{Answer, Call, Refusal, Reply};

const META: &str = "x-object-meta-";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Object {
    /// `PROJECT/CONTAINER/NAME`
    pub id: String,
    pub project: String,
    pub name: String,
    pub size: usize,
    base64: String,
    etag: String,
    content_type: String,
    headers: Headers,
    modified: Time,
}

impl Record for Object {
    const TABLE: &'static str = "objects";

    fn id(&self) -> &str {
        &self.id
    }
}

impl Object {
    fn timestamp(&self) -> String {
        format!("{}.{:05}", self.modified.seconds(), self.modified.0 % 1_000_000 / 10)
    }

    /// Its line in the container's listing.
    pub(super) fn entry(&self) -> Value {
        json!({
            "name": self.name,
            "bytes": self.size,
            "hash": self.etag,
            "content_type": self.content_type,
            "last_modified": self.modified.naive(),
        })
    }
}

pub(super) fn route(db: &mut Db, call: &Call, container: &Container, name: &str) -> Answer {
    let id = format!("{}/{name}", container.id);
    if call.method == "PUT" {
        return put(db, call, container, name);
    }
    let mut object = db.copy::<Object>(&id).ok_or_else(Refusal::no_route)?;
    match call.method.as_str() {
        "GET" | "HEAD" => {
            let reply = Reply::bytes(
                200,
                &object.content_type,
                STANDARD.decode(&object.base64).unwrap_or_default(),
            );
            let reply = reply.header("x-timestamp", object.timestamp());
            Ok(with_headers(reply, &object.headers).header("etag", object.etag))
        }
        "POST" => {
            object.headers.clear();
            take_headers(call, &mut object.headers, |name| name.starts_with(META))?;
            db.put(object);
            Ok(Reply::empty(202))
        }
        "DELETE" => {
            db.remove::<Object>(&id);
            let versions = container.archive_of(name).map(|(at, start)| format!("{at}/{start}"));
            if let Some(older) = versions.and_then(|it| db.with_prefix::<Object>(&it).last()) {
                db.remove::<Object>(&older.id);
                db.put(Object { id, name: name.into(), ..Object::clone(&older) });
            }
            Ok(Reply::empty(204))
        }
        _ => Err(not_allowed()),
    }
}

fn put(db: &mut Db, call: &Call, container: &Container, name: &str) -> Answer {
    let id = format!("{}/{name}", container.id);
    let etag = hex::encode(Md5::digest(&call.body));
    if call.header("content-length").or(call.header("transfer-encoding")).is_none() {
        return Err(Refusal::new(411, "Missing Content-Length header."));
    }
    if name.len() > 1024 {
        return Err(Refusal::bad_request("Object name length is longer than 1024"));
    }
    if call.header("etag").is_some_and(|claimed| claimed.trim_matches('"') != etag) {
        return Err(Refusal::new(422, "Unable to process the contained instructions"));
    }
    let mut headers = Headers::new();
    take_headers(call, &mut headers, |name| name.starts_with(META))?;
    if let Some((older, (archive, start))) = db.copy::<Object>(&id).zip(container.archive_of(name))
    {
        if db.get::<Container>(&archive).is_none() {
            return Err(Refusal::new(412, "The container for older versions does not exist."));
        }
        let name = start + &older.timestamp();
        db.put(Object { id: format!("{archive}/{name}"), name, ..older });
    }
    let object = db.put(Object {
        id,
        project: call.caller.project.clone(),
        name: name.into(),
        size: call.body.len(),
        base64: STANDARD.encode(&call.body),
        etag,
        content_type: call.header("content-type").unwrap_or("application/octet-stream").into(),
        headers,
        modified: db.now,
    });
    Ok(Reply::empty(201).header("etag", &object.etag))
}
