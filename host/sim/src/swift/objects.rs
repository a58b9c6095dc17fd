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
        return put(db, call, id, name);
    }
    let mut object = db.copy::<Object>(&id).ok_or_else(Refusal::no_route)?;
    match call.method.as_str() {
        "GET" | "HEAD" => {
            let reply = Reply::bytes(
                200,
                &object.content_type,
                STANDARD.decode(&object.base64).unwrap_or_default(),
            );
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
            Ok(Reply::empty(204))
        }
        _ => Err(not_allowed()),
    }
}

fn put(db: &mut Db, call: &Call, id: String, name: &str) -> Answer {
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
