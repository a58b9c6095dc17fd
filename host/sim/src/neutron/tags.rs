//! The `tags` of any Neutron object.

use super::resource::{Resource, owned, visible};
use crate::state::Db;
use crate::wire::schema::{self, Shape, WORD, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const MAX_TAGS: usize = 50;
const TAGS: Shape = Shape::List(&WORD, MAX_TAGS);

pub(super) fn route<T: Resource>(db: &mut Db, call: &Call, id: &str, path: &[&str]) -> Answer {
    let mut tags = visible::<T>(db, &call.caller, id)?.common().tags.clone();
    let given = || {
        Ok::<Vec<String>, Refusal>(
            call.checked(&[required("tags", TAGS)])?.read("tags").unwrap_or_default(),
        )
    };
    let status = match (call.method.as_str(), path) {
        ("GET", []) => return Ok(Reply::wrapped(200, "tags", tags)),
        ("GET" | "DELETE", [tag]) if !tags.iter().any(|held| held == tag) => {
            return Err(Refusal::missing("Tag", tag).kind("TagNotFound"));
        }
        ("GET", [_]) => return Ok(Reply::empty(204)),
        ("PUT", []) => {
            tags = given()?;
            if tags
                .iter()
                .enumerate()
                .any(|(at, tag)| tags.iter().take(at).any(|earlier| earlier == tag))
            {
                return Err(super::invalid("Duplicate items in the list"));
            }
            200
        }
        ("POST", []) => {
            tags.extend(given()?);
            200
        }
        ("PUT", [tag]) => {
            tags.push((*tag).to_owned());
            201
        }
        ("DELETE", [] | [_]) => {
            tags.retain(|held| path.first().is_some_and(|tag| held != tag));
            204
        }
        _ => return Err(Refusal::no_route()),
    };
    tags.sort();
    tags.dedup();
    schema::check("tags", &tags.as_slice().into(), TAGS, 0)?;
    let mut resource = owned::<T>(db, &call.caller, id, "update")?;
    resource.common_mut().tags.clone_from(&tags);
    resource.save(db);
    Ok(if status == 200 { Reply::wrapped(200, "tags", tags) } else { Reply::empty(status) })
}
