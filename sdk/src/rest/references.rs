//! Turns the names in properties into ids.

use serde_json::Value;

use crate::cloud::Kind;
use crate::{Draft, Error, ErrorKind, Result, ResultExt, claims, context};

/// The id of the one object with this name or id. Of two with the name, one that the
/// update is going to delete does not count, nor does another project's, if the kind says so.
pub fn find(kind: &Kind, name_or_id: &str) -> Result<String> {
    let found = kind.find(name_or_id);
    let departing = claims::departing();
    match &found {
        Ok(id) if id == name_or_id || !departing.contains(id) => return found,
        Err(error) if !error.is(ErrorKind::Ambiguous) => return found,
        _ if kind.is_named_within_project => return in_project(kind, name_or_id),
        _ => {}
    }
    let mut named = named(kind, name_or_id, &[])?;
    named.retain(|id| !departing.contains(id));
    match &named[..] {
        [only] => Ok(only.clone()),
        _ => found,
    }
}

/// Like [`find`], for a query: an id is taken on trust, and a name that finds nothing, or
/// too much, gives none. The action that uses the name will say what is wrong with it.
pub fn id(kind: &Kind, name_or_id: &str) -> Result<Option<String>> {
    if name_or_id.is_empty() || is_id(name_or_id) {
        return Ok(Some(name_or_id.to_owned()).filter(|id| !id.is_empty()));
    }
    Ok(find(kind, name_or_id).unless(ErrorKind::NotFound).unless(ErrorKind::Ambiguous)?.flatten())
}

/// The [`id`] for the name at a path, if that is known.
pub fn at(kind: &Kind, draft: &Draft, path: &str) -> Result<Option<String>> {
    id(kind, draft.get(path).as_str().unwrap_or_default())
}

/// The body of the object with this id, or null. It takes only the right to list the kind.
pub fn listed(kind: &Kind, id: &str) -> Result<Value> {
    if id.is_empty() {
        return Ok(Value::Null);
    }
    Ok(kind.list(&[("id", id)])?.into_iter().next().unwrap_or_default())
}

/// The id of the object that has this name within the stack's project. An administrator sees those of
/// every project.
pub fn in_project(kind: &Kind, name_or_id: &str) -> Result<String> {
    if is_id(name_or_id) {
        return Ok(name_or_id.to_owned());
    }
    let noun = kind.name.replace(['_', '-'], " ");
    match &named(kind, name_or_id, &[("project_id", &context::project_id())])?[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::not_found(format!("the {noun} {name_or_id:?} could not be found"))),
        all => Err(Error::new(
            ErrorKind::Ambiguous,
            format!("{} {noun}s have the name {name_or_id:?}; give an id", all.len()),
        )),
    }
}

/// The ids of the objects that have a name, among those that a query lists.
fn named(kind: &Kind, name: &str, query: &[(&str, &str)]) -> Result<Vec<String>> {
    let filter = Some((kind.name_filter, name)).filter(|_| !kind.name_filter.is_empty());
    let field = if kind.name_field.is_empty() { "name" } else { kind.name_field };
    let all = kind.list(&[query, filter.as_slice()].concat())?;
    all.iter().filter(|it| it[field] == name).map(|it| Ok(kind.of(it)?.id().to_owned())).collect()
}

fn is_id(text: &str) -> bool {
    let digits: Vec<u8> = text.bytes().filter(|byte| *byte != b'-').collect();
    digits.len() == 32 && digits.iter().all(u8::is_ascii_hexdigit)
}
