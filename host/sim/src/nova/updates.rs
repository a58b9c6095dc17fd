//! Changes to a server that take no time: its name, metadata and tags.

use super::boot::{self, ACCESS_IPV4, ACCESS_IPV6, DESCRIPTION, DISK_CONFIG, HOSTNAME, NAME};
use super::server::Server;
use super::server::VmState::{Active, Paused, Stopped, Suspended};
use super::{MAX_METADATA, view};
use crate::state::Db;
use crate::wire::schema::{self, Field, Shape, optional, required};
use crate::wire::{self, Answer, Call, Fields, Refusal, Reply};

const TAG: Shape = Shape::Matching(
    |tag| (1..=60).contains(&tag.chars().count()) && !tag.contains([',', '/']),
    "a tag of 1 to 60 characters, with no comma or slash",
);
pub(super) const TAGS: Shape = Shape::List(&TAG, 50);
const UPDATE: &[Field] =
    &[optional("name", NAME), DISK_CONFIG, ACCESS_IPV4, ACCESS_IPV6, DESCRIPTION, HOSTNAME];

impl Server {
    pub(super) fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|held| held == tag)
    }
}

pub(super) fn update(db: &mut Db, call: &Call, mut server: Server) -> Answer {
    boot::assign(db, &mut server, &call.unwrap("server", UPDATE)?)?;
    let view = view::detail(db, call, &server);
    server.save(db);
    Ok(Reply::wrapped(200, "server", view))
}

pub(super) fn check_metadata(server: &Server) -> Result<(), Refusal> {
    if server.metadata.len() > MAX_METADATA {
        return Err(Refusal::forbidden(format!(
            "Maximum number of metadata items exceeds {MAX_METADATA}"
        )));
    }
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_:. ".contains(c);
    match server.metadata.keys().find(|name| !name.chars().all(is_allowed)) {
        Some(name) => Err(Refusal::bad_request(format!(
            "Invalid input for field/attribute metadata. '{name}' is not a valid key."
        ))),
        None => Ok(()),
    }
}

pub(super) fn metadata(db: &mut Db, call: &Call, mut server: Server, path: &[&str]) -> Answer {
    let reply = wire::metadata::route(call, path, &mut server.metadata, 204)?;
    if !call.is_read() {
        check_metadata(&server)?;
        server.require(call, "update metadata", &[Active, Paused, Suspended, Stopped])?;
        server.save(db);
    }
    Ok(reply)
}

pub(super) fn tags(db: &mut Db, call: &Call, mut server: Server, path: &[&str]) -> Answer {
    let status = match (call.method.as_str(), path) {
        ("GET", []) => return Ok(Reply::wrapped(200, "tags", server.tags)),
        ("GET" | "DELETE", [tag]) if !server.has_tag(tag) => {
            return Err(Refusal::not_found(format!("Server {} has no tag '{tag}'", server.id)));
        }
        ("GET" | "PUT", [tag]) if server.has_tag(tag) => return Ok(Reply::empty(204)),
        ("PUT", [tag]) => {
            server.tags.push((*tag).into());
            201
        }
        ("PUT", []) => {
            call.checked(&[required("tags", TAGS)])?.assign("tags", &mut server.tags);
            200
        }
        ("DELETE", [] | [_]) => {
            server.tags.retain(|held| path.first().is_some_and(|tag| held != tag));
            204
        }
        _ => return Err(Refusal::no_route()),
    };
    server.require_state("update tag", &[Active, Paused, Suspended, Stopped])?;
    server.tags.sort();
    server.tags.dedup();
    let tags = schema::check("tags", &server.tags.as_slice().into(), TAGS, call.version)?;
    server.save(db);
    Ok(if status == 200 { Reply::wrapped(200, "tags", tags) } else { Reply::empty(status) })
}
